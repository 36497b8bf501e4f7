"""Draws a campaign's programs: towards pairs that are not yet tried, and away from known bugs.

A batch depends only on the seed, the batches before it, and the findings of those that are at
least `LAG` before it. So it is the same however many batches run at once.
"""

import functools
import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import cast

from hypothesis.strategies import DrawFn

from tfrepro.errors import UsageError
from tfrepro.fuzz.builder import Builder, Grammar
from tfrepro.fuzz.ops import BULKY
from tfrepro.fuzz.ops.op import Op
from tfrepro.fuzz.patterns import BugPattern
from tfrepro.fuzz.program import OpCall, Program, label, walk
from tfrepro.fuzz.schedule import ModeSchedule
from tfrepro.fuzz.setups import Execution

LAG = 8  # batches, and so the most that can run at once
_CANDIDATES = 4  # for each op. It bounds the pull of a pair that no valid program has.
_TRIES_FOR_A_PROGRAM = 50
_KEPT_IF_BULKY = 1 / 5  # once it has run with this type, mode and order of gradient

# An op's name, a kind of circumstance, and which one: ("relu", "type", "int8").
Pair = tuple[str, str, str]


@dataclass(frozen=True)
class Planned:
    """A program, and the setups in which it is to run."""

    program: Program
    setups: tuple[Execution, ...]

    def pairs(self) -> Iterator[Pair]:
        program = self.program
        made = {statement.name: statement for statement in walk(program.statements)}
        dtypes = {given.name: given.dtype for given in program.inputs}
        dtypes |= {name: statement.dtype for name, statement in made.items()}
        for call in made.values():
            if not isinstance(call, OpCall):
                continue
            feeders = [label(made[name]) for name in call.operands if name in made]
            dtype = dtypes.get(call.operands[0], call.dtype) if call.operands else call.dtype
            modes = [setup.mode for setup in self.setups]
            yield from _pairs(call.op, feeders, dtype, modes, program.order)


def _pairs(
    op: Op, feeders: Sequence[str], dtype: str, modes: Sequence[str], order: int
) -> list[Pair]:
    pairs = [(op.name, "after", feeder) for feeder in feeders]
    pairs += [(op.name, "type", dtype), (op.name, "gradient", str(order))]
    for mode in modes:
        pairs += [(op.name, "mode", mode), (op.name, "type in mode", f"{dtype} {mode}")]
    return pairs


class Steering:
    """Without `steers` it draws as chance has it, to measure what steering gains."""

    def __init__(
        self,
        grammar: Grammar,
        schedule: ModeSchedule,
        seed: int,
        known: Iterable[BugPattern] = (),
        *,
        steers: bool = True,
    ) -> None:
        self._grammar, self._schedule, self._seed, self._steers = grammar, schedule, seed, steers
        self._known = list(known)
        self._found: list[Sequence[BugPattern]] = []  # by batch
        self._batches = 0
        self.tried: set[Pair] = set()

    def learn(self, found: Sequence[BugPattern]) -> None:
        """Take what the next batch found. Call it once for each, in order."""
        self._found.append(found)

    def draw(self, size: int) -> list[Planned]:
        """Draw the next batch."""
        number, self._batches = self._batches, self._batches + 1
        if number >= LAG:
            self._known += [
                pattern for pattern in self._found[number - LAG] if pattern not in self._known
            ]
        chance = random.Random(f"{self._seed} {number}")
        tries = (self._plan(number, chance) for _ in range((size + 10) * _TRIES_FOR_A_PROGRAM))
        batch = list(itertools.islice(filter(None, tries), size))
        if len(batch) < size:
            raise UsageError("Hardly any valid program can be made of these ops: allow more.")
        return batch

    def _plan(self, number: int, chance: random.Random) -> Planned | None:
        chosen = self._schedule.choose_mode(chance)
        tried = self.tried if self._steers else None
        program = _SteeredBuilder(self._grammar, chance, chosen, tried).program()
        if not program:
            return None
        if chosen in ("dataset", "vectorized"):
            program = _with_a_fed_input(program)
        planned = Planned(program, self._schedule.setups(program, chosen, number, chance))
        if self._steers and chance.random() >= self._chance_to_keep(planned):
            return None
        self.tried.update(planned.pairs())
        return planned

    def _chance_to_keep(self, planned: Planned) -> float:
        labels = {label(statement) for statement in walk(planned.program.statements)}
        near = (pattern for pattern in self._known if pattern.may_hold(labels))
        inside = (pattern for pattern in near if pattern.holds(planned.program, planned.setups))
        return min((pattern.kept for pattern in inside), default=1)


class _SteeredBuilder(Builder):
    def __init__(
        self, grammar: Grammar, chance: random.Random, mode: str, tried: set[Pair] | None
    ) -> None:
        self._chance, self._mode, self._tried = chance, mode, tried
        super().__init__(cast(DrawFn, None), grammar)

    def _choices(self, count: int) -> bytes:
        """Draw bytes without hypothesis, which would take most of the time and shrink nothing."""
        return self._chance.randbytes(count)

    def _next_op(self) -> Op:
        draw = super()._next_op
        if self._tried is None:
            return draw()
        # The op will most likely read the latest tensor of its type.
        feeders = [
            label(statement) for statement in self._statements if statement.dtype == self._dtype
        ][-1:]
        worth = functools.partial(self._worth, self._tried, feeders)
        return max([draw() for _ in range(_CANDIDATES)], key=worth)

    def _worth(self, tried: set[Pair], feeders: Sequence[str], op: Op) -> int:
        """Count the op's pairs that are untried, or give -1 if it is to be passed over."""
        if not op.has_reference and (self._statements or self._depth):
            return 0  # it can only stand alone
        pairs = _pairs(op, feeders, self._dtype, [self._mode], self._order)
        untried = [kind for name, kind, which in pairs if (name, kind, which) not in tried]
        is_stale = op in BULKY and set(untried) <= {"after"}
        return -1 if is_stale and self._chance.random() > _KEPT_IF_BULKY else len(untried)


def _with_a_fed_input(program: Program) -> Program:
    """Make sure that an input is fed. Without one, all rows or elements would be alike."""
    if any(given.kind == "fed" for given in program.inputs):
        return program
    fed = [replace(given, kind="fed") for given in program.inputs[:1]]
    return replace(program, inputs=(*fed, *program.inputs[1:]))
