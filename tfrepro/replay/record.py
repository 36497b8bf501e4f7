"""What `worker/replay` sends: the steps of a run, and the values that they gave."""

import functools
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Literal

import msgspec
import numpy as np

from tfrepro.errors import ToolError
from tfrepro.model.symptom import stable_words

Array = np.ndarray[Any, Any]
PROGRAM = 0  # the scope of all that is no callback

Kind = Literal[
    "call",  # into the library, or one that is made for its effect
    "read",  # an attribute, an item, an operator or a function of Python's
    "store",
    "with",
    "check",  # an `assert`
    "opaque",  # a call of another package, which no script can make
    "data",
    "path",
    "parameter",
    "function",
    "generator",
    "class",
    "instance",  # of a class that the project derives from the library's
]


class Seen(msgspec.Struct, frozen=True):
    """What kind of tensor a step gave. An `input` is a symbolic one of Keras."""

    kind: Literal["tensor", "array", "list", "symbolic", "input", "sparse", "variable"]
    shape: tuple[int | None, ...]
    dtype: str

    @property
    def is_concrete(self) -> bool:
        return self.kind in ("tensor", "array", "list")


class Gathered(msgspec.Struct):
    """Where a function's source is, and the code for each outside name that it uses."""

    file: str
    line: int
    column: int
    has_self: bool
    values: dict[str, str]
    defaults: list[str]


class Step(msgspec.Struct, kw_only=True):
    """One operation, or one value or definition. In code, step 7 is called _v7."""

    id: int
    order: int  # in which steps have ended
    kind: Kind
    code: str | None
    refs: list[int] = []
    scope: int = PROGRAM
    within: list[int] = []  # the `with` steps around it
    seen: Seen | None = None
    literal: str | None = None  # if it gave a number, a shape or the like
    stand_in: str | None = None  # if it gave a dataset: a made-up one
    error: tuple[str, str] | None = None  # its type and message
    callbacks: list[int] = []  # the latest scopes that it opened

    site: int = 0
    file: str = ""
    line: int = 0
    runs: int = 1  # of its site
    cost: float = 0.0  # of all those runs
    own_cost: float = 0.0

    is_library: bool = False
    is_discarded: bool = False
    is_shown: bool = False  # printed, logged or formatted
    has_failed: bool = False  # of a check
    is_own_attribute: bool = False  # of a store, under a name that the library does not have
    signature: str = ""  # of a parameter
    loop: str = ""  # of one round of a loop: the whole loop
    original: str = ""  # of a path: the user's file, if it was there to be read

    # Of definitions. A function's only name is the empty one.
    traces: dict[str, int] = {}
    sources: dict[str, Gathered] = {}
    decorators: dict[str, str] = {}
    own_methods: list[str] = []
    own_name: str = ""
    of_class: int = 0
    yielded: str | None = None
    weights: list[int] = []

    @property
    def name(self) -> str:
        return f"_v{self.id}"

    @property
    def is_concrete(self) -> bool:
        return bool(self.seen and self.seen.is_concrete)


class Scope(msgspec.Struct):
    """One call from the library back into the project."""

    id: int
    caller: int
    owner: int | None
    name: str
    parameters: list[int]
    settings: list[str]
    returned: str | None
    has_raised: bool
    needs_source: bool


class Package(msgspec.Struct):
    """An installed package that calls the library."""

    name: str
    version: str
    file: str
    links: list[str]


class _Message(msgspec.Struct):
    steps: list[Step]
    scopes: list[Scope]
    failing: int | None
    is_open: bool
    sources: dict[str, str]
    packages: dict[str, Package]


class Record:
    """The steps of one run, in the order in which they ended."""

    def __init__(
        self, text: str, values: Mapping[int, Array], variables: Mapping[str, str]
    ) -> None:
        try:
            message = msgspec.json.decode(text, type=_Message)
        except (msgspec.MsgspecError, UnicodeError) as error:
            raise ToolError(f"A trial's record of calls makes no sense: {error}.") from error
        self.values, self.sources, self.packages = values, message.sources, message.packages
        self.variables = variables  # that the project set for TensorFlow
        self.scopes = {scope.id: scope for scope in message.scopes}
        self.steps = {step.id: step for step in message.steps}
        self._in_scope: dict[int, list[Step]] = defaultdict(list)
        for step in sorted(message.steps, key=lambda step: step.order):
            self._in_scope[step.scope].append(step)
        self.failing = self._down_from(message.failing, message.is_open) if message.failing else ()
        if message.is_open:
            last = max(step.order for step in message.steps)
            for depth, step in enumerate(reversed(self.failing), 1):
                step.order = last + depth
        self.steps = {step.id: step for step in sorted(message.steps, key=lambda step: step.order)}

    def steps_of(self, scope: int) -> list[Step]:
        return self._in_scope[scope]

    def chain_to(self, step: Step) -> tuple[Step, ...]:
        """List the calls that were open while a step ran, and then the step."""
        if step.scope == PROGRAM:
            return (step,)
        return (*self.chain_to(self.steps[self.scopes[step.scope].caller]), step)

    @functools.cached_property
    def stores(self) -> dict[tuple[int, str], list[Step]]:
        """The steps that put something into the project's own attributes, by object and name."""
        found = defaultdict(list)
        for step in self.steps.values():
            if step.is_own_attribute and step.code:
                found[step.refs[0], step.code.partition(" = ")[0].partition(".")[2]].append(step)
        return dict(found)

    def _down_from(self, outermost: int, is_open: bool) -> tuple[Step, ...]:
        """Follow a failure into the callbacks that it came from."""
        chain = [self.steps[outermost]]
        while chain[-1].callbacks:
            scope = self.scopes[chain[-1].callbacks[-1]]
            made = [step for step in self._in_scope[scope.id] if step.site]
            if is_open:
                inner = [step for step in made if step.is_library and step.order == step.id]
            else:
                inner = [step for step in made if _is_passed_on(step, chain[-1])]
            if scope.needs_source or not (scope.has_raised and inner):
                break
            chain.append(next(step for step in inner if step.error == inner[-1].error))
        return tuple(chain)


def _is_passed_on(inner: Step, outer: Step) -> bool:
    """Tell whether the outer step raised the inner one's error, perhaps among words of its own."""
    if not (inner.error and outer.error):
        return False
    first_line = inner.error[1].strip().partition("\n")[0]
    return first_line[:80] in outer.error[1] or stable_words(inner.error[1]) == stable_words(
        outer.error[1]
    )
