"""Does a quantity, or a step's time, keep growing over a loop? Or did it warm up, or jump once?

One loop's times cannot tell, since they also show the machine's drift. So a loop that has run many
steps races one that has just begun, and one of middle age then tells a slope from a jump.
"""

import contextlib
import math
import random
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tfrepro.measure.comparison import Comparison, compare, one_round
from tfrepro.measure.repro import Workload, single_steps
from tfrepro.measure.sequential import Budget, Side, interval, sample_until_decided, side_of
from tfrepro.worker.growth import LEAST_SHARE, smallest_share

WINDOWS = 16

# An undecided loop goes on with longer windows. That smooths a staircase into a slope, and leaves
# a warm-up behind.
_STRETCHES = (1, 2, 4)

_BATCH = 20  # steps in one request, each of which has its own time-out
_NOTES = {"above": "", "below": "; one jump, and no slope", None: "; a slope or one jump"}


@dataclass(frozen=True)
class MeasuredGrowth:
    """How fast a quantity grew, and on which side of its bound that is."""

    side: Side | None
    per_step: float  # the median over the last windows
    low: float
    high: float
    series: list[tuple[int, float]]  # steps so far, and the reading


def judge(rates: Sequence[float], bound: float) -> Side | None:
    """Place the growth per step in several equal windows above or below the bound."""
    side = side_of(rates, bound)
    half = len(rates) // 2
    early, late = rates[:half], rates[half:]
    if side == "above":
        # A warm-up may outlast the windows, but it fades.
        fading = statistics.median(late) < statistics.median(early) * 2 / 3
        return None if fading else side
    # Most windows of a staircase are flat too, but it has more than one jump.
    without_the_jump = sorted(late)[:-1]
    return side if statistics.fmean(without_the_jump) <= bound else None


def measure_growth(
    advance: Callable[[int], float], steps: int, warmup: int, bound: float
) -> MeasuredGrowth:
    """Read a loop in windows until it is decided. `advance(n)` runs n steps, and reads it."""
    series = [(warmup, advance(warmup))]
    for stretch in _STRETCHES:
        length = math.ceil(steps / WINDOWS) * stretch
        rates = []
        for _ in range(WINDOWS):
            done, before = series[-1]
            after = advance(length)
            series.append((done + length, after))
            rates.append((after - before) / length)
        side = judge(rates, bound)
        if side:
            break
    return MeasuredGrowth(side, statistics.median(rates), *interval(rates), series)


@dataclass(frozen=True)
class Slowdown:
    """Whether a loop's steps keep getting slower, and the time of each."""

    side: Side | None
    comparison: Comparison  # of the old loop with the young one
    curve: list[float]
    note: str = ""


class _Loop(contextlib.ExitStack):
    """A timer on a running loop. Each sample is one more step, and so ages it."""

    def __init__(self, workload: Workload) -> None:
        super().__init__()
        self._workload = workload
        self.curve: list[float] = []  # the seconds of each step so far
        self.rounds = 0  # the same in all loops of a race, so that they share each round's core

    def start(self, age: int) -> None:
        """Start the loop anew, and run it for `age` steps."""
        self.close()
        self._trial = self.enter_context(self._workload._started())
        self.curve = []
        while len(self.curve) < age:
            self.curve += single_steps(self._trial, min(_BATCH, age - len(self.curve)))

    def __call__(self) -> float:
        self.rounds += 1
        self.curve.append(float(self._trial.request("sample", core=self.rounds, at_least=0)))
        return self.curve[-1]


def measure_slowdown(
    workload: Workload, steps: int, warmup: int, factor: float, budget: Budget, order: random.Random
) -> Slowdown:
    """Race an old loop against a young one, and then both against one of middle age."""
    with _Loop(workload) as old, _Loop(workload) as middle, _Loop(workload) as young:

        def still_young() -> float:
            if not young.curve or len(young.curve) >= warmup + max(12, steps // 4):
                young.start(warmup)
            return young()

        old.start(warmup + steps)
        curve = old.curve[warmup:]
        comparison = compare(old, still_young, factor, budget, order)
        if comparison.ratio.side != "above":
            return Slowdown(comparison.ratio.side, comparison, curve)

        # From here on all three age alike, so the middle one stays in the middle.
        young.start(warmup)
        middle.start((warmup + len(old.curve)) // 2)
        middle.rounds = old.rounds

        def share_of_a_half() -> float:
            return smallest_share(one_round([young, middle, old], order))

        side = sample_until_decided(share_of_a_half, LEAST_SHARE, budget).side
        return Slowdown(side, comparison, curve, _NOTES[side])
