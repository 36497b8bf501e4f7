"""A choice among a record's steps. `Reducer` makes it smaller, as it does a script."""

import ast
import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from tfrepro.replay.data import Datum
from tfrepro.replay.record import Record, Step
from tfrepro.replay.rendering import script_of
from tfrepro.replay.selection import Selection

Change = Mapping[str, Any]  # new values for some fields of a plan
Ending = Literal["value", "input", "nothing"]  # what a callback returns that was cut short


@dataclass(frozen=True, kw_only=True, eq=False)
class Plan:
    """Which steps a script makes, and what stands in for the others."""

    record: Record
    chain: tuple[Step, ...]  # the calls that lead to the step with the bug, and then that step
    effects: frozenset[int] = frozenset()  # steps that are made if they touch what is needed
    data: Mapping[int, Datum] = field(default_factory=dict)  # results that are spelled out
    replaced: Mapping[int, str] = field(default_factory=dict)  # other code for a step
    after: Mapping[int, str] = field(default_factory=dict)  # a statement to follow a step

    opened: frozenset[int] = frozenset()  # callbacks whose steps are made directly
    dropped: frozenset[tuple[int, str]] = frozenset()  # methods, by object and name
    gathered: frozenset[int] = frozenset()  # definitions that are carried by their source
    bare: frozenset[int] = frozenset()  # objects that are of the library's own class
    ending: Ending = "value"

    restored: frozenset[int] = frozenset()  # models that are given their weights
    warms_up: bool = False  # whether such a model is first called once, to build it
    follows_plain_values: bool = False  # whether numbers and shapes are computed, not written
    is_seeded: bool = True
    sets_variables: bool = True
    resizes: tuple[tuple[int, int, int], ...] = ()  # as for `Datum.resized`, and for numbers too
    constants: Mapping[str | bytes | float, str | bytes | float] = field(default_factory=dict)
    renamed: frozenset[str] = frozenset()  # attributes and methods
    caught: str = ""  # an exception that the last call may raise, in place of a crash or a hang
    must_raise: bool = False  # whether the script fails unless the call raises that
    rounds: int = 1  # of a loop around the last steps

    @property
    def target(self) -> Step:
        return self.chain[-1]

    @functools.cached_property
    def selection(self) -> Selection:
        return Selection(self)

    @functools.cached_property
    def tree(self) -> ast.Module:
        return script_of(self, self.selection)

    @functools.cached_property
    def content(self) -> bytes:
        return (ast.unparse(self.tree) + "\n").encode(errors="backslashreplace")

    @property
    def own_count(self) -> int:
        """How many values of the user's tensors it holds."""
        return sum(datum.own_count for datum in self.selection.data.values())

    @functools.cached_property
    def size(self) -> tuple[float, ...]:
        """Every step of a search lowers this."""
        selection = self.selection
        return (
            selection.size,
            self.own_count,
            len(selection.own_names),
            sum(isinstance(each, str | bytes) for each in selection.own_constants),
            sum(math.prod(datum.shape) for datum in selection.data.values()),
            len(self.content),
            -len(self.resizes),
        )

    def edited(self, change: Change) -> Self:
        return replace(self, **change)

    def datum_for(self, step: Step) -> Datum:
        """Give a step's result as it was recorded, at this plan's sizes."""
        assert step.seen
        datum = Datum.of(step.seen, self.record.values.get(step.id))
        for resize in self.resizes:
            datum = datum.resized(*resize)
        return datum
