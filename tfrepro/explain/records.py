"""Lines up the tensors of two runs, which need not have the same ops, and finds differences.

It knows nothing of processes. Steps are matched in three ways: the same op at the same line, the
same draw of random numbers, and what a line leaves behind, however it was computed.
"""

import itertools
import math
import statistics
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar

from tfrepro.checks.arrays import rounding_in

T = TypeVar("T")
Kind = Literal["rounding", "random", "op", "other ops", "input"]

WINDOW = 40_000  # steps of each run that are in memory at a time
_JUMP = 1000  # from the difference that goes into a step to that which comes out


class Value(NamedTuple):
    """What is recorded of a tensor."""

    digest: str
    type: str  # such as float32[8, 1]
    norm: float | None = None
    projection: float = 0.0  # on a fixed random direction


@dataclass(frozen=True, eq=False)
class TensorEvent:
    """One step, as worker/tensor_log.py tells it."""

    number: int
    op: str
    inputs: list[Value | None]
    outputs: list[Value | None] = field(default_factory=list)
    file: str = ""
    line: int = 0
    step: int = 1  # how often the program has been at this very place
    layer: str = ""
    weight: str = ""
    is_call: bool = False
    callee: str = ""
    is_random: bool = False
    error: str = "no result"
    seconds: float = 0.0

    @property
    def place(self) -> tuple[str, int]:
        return self.file, self.line

    @property
    def task(self) -> Hashable:
        """What two steps share if they were asked the same."""
        return self.place, self.op, self.callee, *self.inputs


@dataclass(frozen=True)
class Discrepancy:
    """A step of each run, at which a difference arises."""

    kind: Kind
    bad: TensorEvent
    good: TensorEvent
    values: tuple[Value, Value] | None  # the bad and the good one that are furthest apart
    is_one_op: bool = False  # the same op or call on both sides, with like inputs


def distance(one: Value, other: Value) -> float:
    """Estimate the size of their difference, relative to their own."""
    if one.digest == other.digest:
        return 0.0
    if one.norm is None or other.norm is None or one.type != other.type:
        return math.inf
    apart = max(abs(one.norm - other.norm), abs(one.projection - other.projection))
    return max(apart / (max(one.norm, other.norm) or 1), 1e-17)


def _is_rounding(one: Value, other: Value) -> bool:
    return distance(one, other) <= rounding_in(one.type.partition("[")[0])


@dataclass(frozen=True)
class _Gap:
    """The pairs of values that differ between two steps."""

    pairs: list[tuple[Value, Value]]

    @classmethod
    def in_order(cls, ones: Sequence[Value | None], others: Sequence[Value | None]) -> "_Gap":
        return cls([(a, b) for a, b in zip(ones, others, strict=False) if a and b and a != b])

    @classmethod
    def by_type(cls, ones: Iterable[Value | None], others: Iterable[Value | None]) -> "_Gap":
        """Pair values of lists that need not correspond. A value that both have is left out."""
        ours, theirs = list(filter(None, ones)), list(filter(None, others))
        common = set(ours) & set(theirs)
        ours = [value for value in ours if value not in common]
        theirs = [value for value in theirs if value not in common]
        return cls(list(_matched(ours, theirs, key=lambda value: value.type)))

    @property
    def widest(self) -> tuple[Value, Value] | None:
        return max(self.pairs, key=lambda pair: distance(*pair), default=None)

    @property
    def size(self) -> float:
        return distance(*self.widest) if self.widest else 0.0

    @property
    def is_rounding(self) -> bool:
        return all(_is_rounding(*pair) for pair in self.pairs)


def _matched(
    ones: Iterable[T], others: Iterable[T], *, key: Callable[[T], Hashable]
) -> Iterator[tuple[T, T]]:
    """Pair the n-th of each key with the n-th."""
    waiting: dict[Hashable, deque[T]] = defaultdict(deque)
    for other in others:
        waiting[key(other)].append(other)
    for one in ones:
        if waiting[key(one)]:
            yield one, waiting[key(one)].popleft()


def twins(
    bad: Sequence[TensorEvent], good: Sequence[TensorEvent]
) -> list[tuple[TensorEvent, TensorEvent]]:
    """Pair the same op at the same line: on the same inputs if there are such, else in turn."""

    def likeness(event: TensorEvent) -> Hashable:
        types = (value and value.type for value in event.inputs if not event.is_call)
        return event.place, event.op, event.callee, *types

    def calls_alike(event: TensorEvent) -> Hashable:
        # Another release of Keras has other names for its functions.
        return (event.place, "initialize_variables" in event.callee) if event.is_call else event

    pairs: list[tuple[TensorEvent, TensorEvent]] = []
    for key in (lambda event: event.task, likeness, calls_alike):
        taken = {event for pair in pairs for event in pair}
        ours = [event for event in bad if event not in taken]
        theirs = [event for event in good if event not in taken]
        pairs += _matched(ours, theirs, key=key)
    return sorted(pairs, key=lambda pair: pair[0].number)


def find_discrepancies(
    bad: Sequence[TensorEvent], good: Sequence[TensorEvent]
) -> list[Discrepancy]:
    """List where a difference arises, and is not just handed on, in the bad run's order.

    One whose difference is seen to vanish again comes after the others.
    """
    found = [*_of_draws(bad, good), *_of_twins(bad, good), *_of_lines(bad, good)]
    vanishing = _vanishing(bad, good)
    position = {event: index for index, event in enumerate(bad)}
    return sorted(found, key=lambda place: (place.bad in vanishing, position[place.bad]))


def draws_for(call: TensorEvent, events: Sequence[TensorEvent]) -> list[TensorEvent]:
    """List the draws that a call's line makes for it. Another release may make them inside it."""
    draws = []
    for event in reversed(events[: events.index(call)]):
        if event.place != call.place or event.is_call:
            break
        if event.is_random and any(value and value in call.inputs for value in event.outputs):
            draws.append(event)
    return draws


def _of_draws(bad: Sequence[TensorEvent], good: Sequence[TensorEvent]) -> Iterator[Discrepancy]:
    def key(event: TensorEvent) -> Hashable:
        return event.place, *(value.type for value in event.outputs if value)

    def draws_in(events: Sequence[TensorEvent]) -> list[TensorEvent]:
        return [event for event in events if event.is_random and any(event.outputs)]

    for one, other in _matched(draws_in(bad), draws_in(good), key=key):
        gap = _Gap.in_order(one.outputs, other.outputs)
        if gap.pairs:
            yield Discrepancy("rounding" if gap.is_rounding else "random", one, other, gap.widest)


def _of_twins(bad: Sequence[TensorEvent], good: Sequence[TensorEvent]) -> Iterator[Discrepancy]:
    for one, other in twins(bad, good):
        compare = _Gap.by_type if one.is_call else _Gap.in_order
        before, after = compare(one.inputs, other.inputs), compare(one.outputs, other.outputs)
        if one.is_call and not after.pairs and len(one.outputs) == len(other.outputs):
            after = _Gap.in_order(one.outputs, other.outputs)  # another shape, or another order
        if one.is_random or other.is_random or not before.is_rounding:
            continue
        if one.error != other.error:
            yield Discrepancy("op", one, other, None, is_one_op=True)
        elif kind := _kind_of_growth(before, after, "op"):
            yield Discrepancy(kind, one, other, after.widest, is_one_op=True)


def _kind_of_growth(before: _Gap, after: _Gap, if_large: Kind) -> Kind | None:
    if after.is_rounding:
        return "rounding" if after.pairs and not before.pairs else None
    return if_large if after.size > _JUMP * before.size else None


class _Visit:
    """The steps of one visit to one of the user's lines."""

    def __init__(self, events: Iterable[TensorEvent], computed: set[Value | None]) -> None:
        self.events = list(events)
        self.makers = {value: event for event in self.events for value in event.outputs}
        given: dict[Value | None, None] = {}
        made: dict[Value | None, None] = {}
        seen: set[Value | None] = set()
        for event in self.events:
            given |= {value: None for value in event.inputs if value not in seen}
            for value in event.inputs:
                made.pop(value, None)
            made |= dict.fromkeys(event.outputs)
            seen.update(event.outputs)
        self.inputs = [value for value in given if value in computed]
        self.from_python = [value for value in given if value not in computed]
        self.results = list(made)[::-1]
        self.ops = [event.op for event in self.events]

    def first_taker(self, value: Value) -> TensorEvent:
        """Find the first step that has the value among its inputs."""
        return next(event for event in self.events if value in event.inputs)


def _visits(events: Sequence[TensorEvent]) -> list[_Visit]:
    computed = {value for event in events for value in event.outputs}
    return [_Visit(run, computed) for _, run in itertools.groupby(events, lambda e: e.place)]


def _of_lines(bad: Sequence[TensorEvent], good: Sequence[TensorEvent]) -> Iterator[Discrepancy]:
    for one, other in _matched(
        _visits(bad), _visits(good), key=lambda visit: visit.events[0].place
    ):
        before = _Gap.by_type(one.inputs, other.inputs)
        after = _Gap.by_type(one.results, other.results)
        handed = _Gap.by_type(one.from_python, other.from_python)
        if one.ops != other.ops:  # then each has small constants of its own
            handed = _Gap([pair for pair in handed.pairs if _count(pair[0]) > 4])
        if not (before.is_rounding and after.widest):
            continue
        kind = _kind_of_growth(before, after, "other ops")
        if handed.widest and not handed.is_rounding:
            ours, theirs = handed.widest
            yield Discrepancy(
                "input", one.first_taker(ours), other.first_taker(theirs), handed.widest
            )
        elif kind and (one.ops != other.ops or handed.pairs):
            ours, theirs = after.widest
            yield Discrepancy(kind, one.makers[ours], other.makers[theirs], after.widest)


def _count(value: Value) -> int:
    return math.prod(map(int, filter(None, value.type.partition("[")[2][:-1].split(","))))


def _vanishing(bad: Sequence[TensorEvent], good: Sequence[TensorEvent]) -> set[TensorEvent]:
    """Find the steps whose results are used only for values that the good run has too."""
    known = {value for event in good for value in (*event.inputs, *event.outputs)}
    matters: dict[Value | None, bool] = {}  # of those that later steps use
    found = set()
    for event in reversed(bad):
        own = [value for value in event.outputs if value and value not in known]
        has_effect = any(matters.get(value, True) for value in own) or bool(event.error)
        if own and not has_effect:
            found.add(event)
        for value in event.inputs:
            matters[value] = matters.get(value, False) or has_effect or not any(event.outputs)
    return found


def first_windows(
    bad: Iterable[TensorEvent], good: Iterable[TensorEvent]
) -> tuple[list[TensorEvent], list[TensorEvent]]:
    """Read on until the runs differ, and give the steps around there. Memory stays flat."""
    streams = iter(bad), iter(good)
    windows: tuple[list[TensorEvent], list[TensorEvent]] = [], []
    while True:
        for window, stream in zip(windows, streams, strict=True):
            window += itertools.islice(stream, WINDOW - len(window))
        ours, theirs = windows
        if len(ours) < WINDOW and len(theirs) < WINDOW:
            return windows
        # Near the end of a window, a step's twin may be yet to come.
        middle = ours[len(ours) // 2].number if ours else 0
        if any(found.bad.number < middle for found in find_discrepancies(ours, theirs)):
            return windows
        last = None
        for one, other in twins(ours, theirs):
            if one.task == other.task and one.number < middle:
                last = one, other
        if last is None:
            return windows
        for window, event in zip(windows, last, strict=True):
            del window[: window.index(event) + 1]


def last_distance(
    bad: Iterable[TensorEvent], good: Iterable[TensorEvent]
) -> tuple[TensorEvent, float] | None:
    """Say how far apart the last numbers are that differ at all, near the end of both runs."""
    tails = (list(deque(side, 2000))[::-1] for side in (bad, good))
    for one, other in _matched(*tails, key=lambda event: (event.place, event.op)):
        size = _Gap.by_type(one.outputs, other.outputs).size
        if 0 < size < math.inf:
            return one, size
    return None


def most_slowed(
    bad: Sequence[TensorEvent], good: Sequence[TensorEvent]
) -> tuple[TensorEvent, TensorEvent, float] | None:
    """Find the op that has gained the most time, and its share of what all ops have gained."""
    groups = defaultdict(list)
    for one, other in twins(bad, good):
        groups[one.place, one.op, one.layer].append((one, other))
    gains = {}
    for pairs in groups.values():
        typical = statistics.median_low(one.seconds - other.seconds for one, other in pairs)
        if typical > 0:
            gains[pairs[-1]] = len(pairs) * typical
    if not gains:
        return None
    pair = max(gains, key=gains.__getitem__)
    return *pair, gains[pair] / sum(gains.values())
