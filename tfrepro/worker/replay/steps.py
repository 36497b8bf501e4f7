"""The record: steps, the scopes in which they ran, and which step gave which live object.

It stays small however long the program runs. A scope keeps only the latest steps of each site. An
older one that gave a tensor forgets how, and so is the state that the later ones start from.
"""

import collections
import itertools
import threading
import types
import weakref
from typing import Any, Deque, Dict, List, NamedTuple, Optional, Sequence, Tuple

from . import sorting, tensors
from .rewriting import Site

KEPT_OF_A_SITE = 64
_MOST_HELD = 2048  # objects that allow no weak reference, in one scope
_SHORT_MEMORY = 60  # steps for which None or a small number is taken to be a step's result
_MOST_PARTS = 200
_MOST_BYTES = 1 << 28  # of results

numbers = itertools.count(1)


class Code(NamedTuple):
    """An expression, in which step 7 is called _v7."""

    text: str
    refs: Sequence["Step"] = ()


class Step:
    """One operation, or one value or definition that operations were given."""

    def __init__(self, kind: str, code: Optional[Code], site: Optional[Site] = None) -> None:
        self.id = self.order = next(numbers)
        self.kind, self.code, self.site = kind, code, site
        self.scope, self.within = here.scopes[-1], tuple(here.blocks)
        self.depth = 0  # how many steps lie between it and the library
        self.seen: Optional[Dict[str, Any]] = None  # what kind of tensor it gave
        self.value: Any = None
        self.error: Optional[Tuple[str, str]] = None
        self.parts: List[Step] = []
        self.callbacks: Deque[Scope] = collections.deque(maxlen=8)
        self.traces: Dict[str, Scope] = {}  # of a function or an object: the latest, by name
        self.facts: Dict[str, Any] = {}

    @property
    def name(self) -> Code:
        return Code(f"_v{self.id}", (self,))

    def expire(self) -> None:
        self.callbacks.clear()
        if self.seen and self.seen["kind"] in tensors.CONCRETE:
            self.kind, self.code, self.within = "data", None, ()
        for part in self.parts:
            part.expire()


class Memory:
    """The code for each live object that is known."""

    def __init__(self) -> None:
        self.entries: Dict[int, Tuple[Any, Code]] = {}
        self._held: collections.OrderedDict[int, None] = collections.OrderedDict()

    def add(self, value: Any, code: Code) -> None:
        key, entries = id(value), self.entries
        try:
            entries[key] = (weakref.ref(value, lambda _: entries.pop(key, None)), code)
        except TypeError:
            entries[key] = (value, code)
            self._held.pop(key, None)
            self._held[key] = None
            if len(self._held) > _MOST_HELD:
                entries.pop(self._held.popitem(last=False)[0], None)


class Scope:
    """The program itself, or one call from the library back into it."""

    def __init__(self, caller: Optional[Step] = None) -> None:
        self.id = next(numbers)
        self.caller = caller
        self.memory = Memory()
        self.latest: Dict[Site, Deque[Step]] = {}
        self.last_id = 0
        self.owner: Optional[Step] = None  # the function or the object that was called
        self.name = ""  # of the method
        self.parameters: List[Step] = []
        self.keywords: Optional[Tuple[Dict[str, Any], Step]] = None  # its **kwargs
        self.returned: Optional[Code] = None
        self.has_raised = False
        self.needs_source = False  # whether only AutoGraph can run it
        self.settings: List[str] = []  # the parameters of an __init__ that became values
        self.frame = 0  # the id of its function's frame
        self.open_before: Optional[Step] = None

    def log(self, step: Step) -> None:
        assert step.site
        latest = self.latest.setdefault(step.site, collections.deque())
        latest.append(step)
        self.last_id = step.id
        if len(latest) > KEPT_OF_A_SITE:
            latest.popleft().expire()

    @property
    def steps(self) -> List[Step]:
        return [step for latest in list(self.latest.values()) for step in list(latest)]


program = Scope()
names = Memory()  # the library's modules, classes and functions
escaped = Memory()  # what a callback has made, wherever it may turn up


class Position:
    """Where a thread is."""

    def __init__(self) -> None:
        self.scopes = [program]
        self.blocks: List[Step] = []  # the open `with` statements
        self.open: Optional[Step] = None  # the call into the library that has not returned


class _ThreadPosition(Position, threading.local):
    pass


here: Position = _ThreadPosition()
main = vars(here)  # the main thread's position, for the others to read
_results: Deque[Tuple[Step, int]] = collections.deque()
_bytes_held = [0]


def open_call() -> Optional[Step]:
    """Give the call during which the library is running, if the program is not."""
    if here.open is None and len(here.scopes) == 1:
        return main["open"]  # type: ignore[no-any-return]  # for a thread of the library's
    return here.open


def code_of(value: Any) -> Optional[Code]:
    """Give the code for an object that a step has given, or that the library names."""
    key = id(value)
    for scope in reversed(here.scopes):
        entry = scope.memory.entries.get(key)
        if entry:
            is_stale = _is_shared(value) and entry[1].refs[0].id + _SHORT_MEMORY < scope.last_id
            return None if is_stale else entry[1]
    entry = names.entries.get(key) or escaped.entries.get(key)
    return entry[1] if entry else None


def _is_shared(value: Any) -> bool:
    """Tell whether Python has one such object for all, so that its origin is only a guess."""
    return type(value) in sorting.SCALARS and not isinstance(value, float)


def bind(step: Step, value: Any, levels: int = 3) -> None:
    """Note that the step gave this value, and so did give what the value holds."""
    step.seen = tensors.describe(value)
    if step.seen:
        _hold(step, value)
    elif sorting.is_plain(value):
        step.facts["plain"] = list(value) if isinstance(value, list) else value
    if step.kind == "read" and sorting.is_the_library_s(value) and _was_made_in(step.scope, value):
        return  # it has only been through a list or an attribute
    step.scope.memory.add(value, step.name)
    if step.scope is not program and step.kind == "call" and sorting.is_the_library_s(value):
        escaped.add(value, step.name)
    if not (levels and isinstance(value, (list, tuple, dict))) or len(value) > _MOST_PARTS:
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        is_known = id(item) in step.scope.memory.entries
        if type(key) in (int, str) and not (_is_shared(item) or is_known or _is_a_definition(item)):
            part = Step("read", Code(f"_v{step.id}[{key!r}]", (step,)))
            part.depth = step.depth
            step.parts.append(part)
            bind(part, item, levels - 1)


def _is_a_definition(value: Any) -> bool:
    """Tell whether it is a class or a function of the project's, as a registry may hold."""
    is_one = isinstance(value, (type, types.FunctionType))
    return is_one and sorting.owner_of_callee(value) == sorting.PROJECT


def _was_made_in(scope: Scope, value: Any) -> bool:
    entry = scope.memory.entries.get(id(value))
    return bool(
        entry and entry[1].refs[0].kind in ("call", "instance") and "." not in entry[1].text
    )


def _hold(step: Step, value: Any) -> None:
    """Keep a result for the export, and let go of the oldest."""
    size = tensors.size_to_keep(step.seen)
    if size is None:
        return
    step.value = value
    if step.seen and step.seen["kind"] == "variable":
        return
    _results.append((step, size))
    _bytes_held[0] += size
    while _bytes_held[0] > _MOST_BYTES:
        oldest, size = _results.popleft()
        oldest.value = None
        _bytes_held[0] -= size
