"""Lines up the tensors of two runs, which need not have the same ops, and finds where they part.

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

T = TypeVar("T")
Kind = Literal["rounding", "random", "op", "other ops", "input"]

WINDOW = 40_000  # steps of each run that are in memory at a time
_ROUNDING = {"float64": 1e-11, "complex128": 1e-11, "float16": 2e-2, "bfloat16": 5e-2}
_JUMP = 1000  # from the difference that goes into a step to that which comes out


class Value(NamedTuple):
    digest: str
    type: str  # such as float32[8, 1]
    norm: float | None = None
    projection: float = 0.0  # on a fixed random direction


@dataclass(frozen=True, eq=False)
class Event:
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
        return self.place, self.op, self.callee, *self.inputs


@dataclass(frozen=True)
class Parting:
    kind: Kind
    bad: Event
    good: Event
    values: tuple[Value, Value] | None  # the bad and the good one that are furthest apart
    is_one_op: bool = False  # the same op or call on both sides, with like inputs


def distance(one: Value, other: Value) -> float:
    """About the size of their difference, relative to theirs."""
    if one.digest == other.digest:
        return 0.0
    if one.norm is None or other.norm is None or one.type != other.type:
        return math.inf
    apart = max(abs(one.norm - other.norm), abs(one.projection - other.projection))
    return max(apart / (max(one.norm, other.norm) or 1), 1e-17)


def _is_rounding(one: Value, other: Value) -> bool:
    return distance(one, other) <= _ROUNDING.get(one.type.partition("[")[0], 3e-5)


@dataclass(frozen=True)
class _Gap:
    pairs: list[tuple[Value, Value]]  # those that differ

    @classmethod
    def in_order(cls, ones: Sequence[Value | None], others: Sequence[Value | None]) -> "_Gap":
        return cls([(a, b) for a, b in zip(ones, others, strict=False) if a and b and a != b])

    @classmethod
    def by_type(cls, ones: Iterable[Value | None], others: Iterable[Value | None]) -> "_Gap":
        """For lists that need not correspond. A value that both have is left out."""
        ours, theirs = list(filter(None, ones)), list(filter(None, others))
        common = set(ours) & set(theirs)
        unlike = ([each for each in side if each not in common] for side in (ours, theirs))
        return cls(list(_matched(*unlike, key=lambda value: value.type)))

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
    for each in others:
        waiting[key(each)].append(each)
    return ((each, waiting[key(each)].popleft()) for each in ones if waiting[key(each)])


def twins(bad: Sequence[Event], good: Sequence[Event]) -> list[tuple[Event, Event]]:
    """The same op at the same line: on the same inputs where there is such a one, else in turn."""

    def likeness(event: Event) -> Hashable:
        types = (each and each.type for each in event.inputs if not event.is_call)
        return event.place, event.op, event.callee, *types

    def calls_alike(event: Event) -> Hashable:
        """Another release of Keras has other names for its functions."""
        return (event.place, "initialize_variables" in event.callee) if event.is_call else event

    pairs: list[tuple[Event, Event]] = []
    for key in (lambda event: event.task, likeness, calls_alike):
        taken = {event for pair in pairs for event in pair}
        pairs += _matched(*([e for e in side if e not in taken] for side in (bad, good)), key=key)
    return sorted(pairs, key=lambda pair: pair[0].number)


def find_partings(bad: Sequence[Event], good: Sequence[Event]) -> list[Parting]:
    """The places where a difference arises, and is not just handed on, in the bad run's order.

    One whose difference is seen to vanish again comes after the others.
    """
    found = [*_of_draws(bad, good), *_of_twins(bad, good), *_of_lines(bad, good)]
    vanishing, position = _vanishing(bad, good), {event: at for at, event in enumerate(bad)}
    return sorted(found, key=lambda each: (each.bad in vanishing, position[each.bad]))


def draws_for(call: Event, events: Sequence[Event]) -> list[Event]:
    """Those that its line makes just before it. Another release may make them inside the call."""
    earlier = reversed(events[: events.index(call)])
    near = itertools.takewhile(lambda each: each.place == call.place and not each.is_call, earlier)
    return [each for each in near if each.is_random and set(each.outputs) & {*call.inputs} - {None}]


def _of_draws(bad: Sequence[Event], good: Sequence[Event]) -> Iterator[Parting]:
    def key(event: Event) -> Hashable:
        return event.place, *(each.type for each in event.outputs if each)

    draws = (
        [each for each in side if each.is_random and any(each.outputs)] for side in (bad, good)
    )
    for one, other in _matched(*draws, key=key):
        if (gap := _Gap.in_order(one.outputs, other.outputs)).pairs:
            yield Parting("rounding" if gap.is_rounding else "random", one, other, gap.widest)


def _of_twins(bad: Sequence[Event], good: Sequence[Event]) -> Iterator[Parting]:
    for one, other in twins(bad, good):
        compare = _Gap.by_type if one.is_call else _Gap.in_order
        before, after = compare(one.inputs, other.inputs), compare(one.outputs, other.outputs)
        if one.is_call and not after.pairs and len(one.outputs) == len(other.outputs):
            after = _Gap.in_order(one.outputs, other.outputs)  # another shape, or another order
        if one.is_random or other.is_random or not before.is_rounding:
            continue
        if one.error != other.error:
            yield Parting("op", one, other, None, is_one_op=True)
        elif kind := _kind_of_growth(before, after, "op"):
            yield Parting(kind, one, other, after.widest, is_one_op=True)


def _kind_of_growth(before: _Gap, after: _Gap, if_large: Kind) -> Kind | None:
    if after.is_rounding:
        return "rounding" if after.pairs and not before.pairs else None
    return if_large if after.size > _JUMP * before.size else None


class _Line:
    """The steps of one visit to one of the user's lines."""

    def __init__(self, events: Iterable[Event], computed: set[Value | None]) -> None:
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


def _lines(events: Sequence[Event]) -> list[_Line]:
    computed = {value for event in events for value in event.outputs}
    return [_Line(run, computed) for _, run in itertools.groupby(events, lambda e: e.place)]


def _of_lines(bad: Sequence[Event], good: Sequence[Event]) -> Iterator[Parting]:
    for one, other in _matched(_lines(bad), _lines(good), key=lambda line: line.events[0].place):
        before = _Gap.by_type(one.inputs, other.inputs)
        after = _Gap.by_type(one.results, other.results)
        handed = _Gap.by_type(one.from_python, other.from_python)
        if one.ops != other.ops:  # then each has small constants of its own
            handed = _Gap([pair for pair in handed.pairs if _count(pair[0]) > 4])
        if not (before.is_rounding and after.widest):
            continue
        kind = _kind_of_growth(before, after, "other ops")
        if values := None if handed.is_rounding else handed.widest:
            takers = (
                next(event for event in line.events if value in event.inputs)
                for line, value in zip((one, other), values, strict=True)
            )
            yield Parting("input", next(takers), next(takers), values)
        elif kind and (one.ops != other.ops or handed.pairs):
            ours, theirs = after.widest
            yield Parting(kind, one.makers[ours], other.makers[theirs], after.widest)


def _count(value: Value) -> int:
    return math.prod(map(int, filter(None, value.type.partition("[")[2][:-1].split(","))))


def _vanishing(bad: Sequence[Event], good: Sequence[Event]) -> set[Event]:
    """The steps whose results are used, but only for values that the good run has too."""
    known = {value for event in good for value in (*event.inputs, *event.outputs)}
    matters: dict[Value | None, bool] = {}  # of those that later steps use
    found = set()
    for event in reversed(bad):
        own = [value for value in event.outputs if value and value not in known]
        does = any(matters.get(value, True) for value in own) or bool(event.error)
        if own and not does:
            found.add(event)
        for value in event.inputs:
            matters[value] = matters.get(value, False) or does or not any(event.outputs)
    return found


def first_windows(bad: Iterable[Event], good: Iterable[Event]) -> tuple[list[Event], list[Event]]:
    """Read on until the runs part, and give the steps around there. Memory stays flat."""
    streams = iter(bad), iter(good)
    windows: tuple[list[Event], list[Event]] = [], []
    while True:
        for window, stream in zip(windows, streams, strict=True):
            window += itertools.islice(stream, WINDOW - len(window))
        ours, theirs = windows
        if len(ours) < WINDOW and len(theirs) < WINDOW:
            return windows
        # Near the end of a window, a step's twin may be yet to come.
        middle = ours[len(ours) // 2].number if ours else 0
        if any(each.bad.number < middle for each in find_partings(ours, theirs)):
            return windows
        agreeing = (
            p for p in twins(ours, theirs) if p[0].task == p[1].task and p[0].number < middle
        )
        if not (last := max(agreeing, key=lambda pair: pair[0].number, default=None)):
            return windows
        for window, event in zip(windows, last, strict=True):
            del window[: window.index(event) + 1]


def last_distance(bad: Iterable[Event], good: Iterable[Event]) -> tuple[Event, float] | None:
    """How far apart the last numbers are that differ at all, near the end of both runs."""
    tails = (list(deque(side, 2000))[::-1] for side in (bad, good))
    for one, other in _matched(*tails, key=lambda event: (event.place, event.op)):
        if 0 < (size := _Gap.by_type(one.outputs, other.outputs).size) < math.inf:
            return one, size
    return None


def most_slowed(bad: Sequence[Event], good: Sequence[Event]) -> tuple[Event, Event, float] | None:
    """The op that has gained the most time, with its share of all the time that ops have gained."""
    groups = defaultdict(list)
    for one, other in twins(bad, good):
        groups[one.place, one.op, one.layer].append((one, other))
    gains = {
        pairs[-1]: len(pairs) * statistics.median_low(a.seconds - b.seconds for a, b in pairs)
        for pairs in groups.values()
    }
    if not (gains := {pair: gain for pair, gain in gains.items() if gain > 0}):
        return None
    pair = max(gains, key=gains.__getitem__)
    return *pair, gains[pair] / sum(gains.values())
