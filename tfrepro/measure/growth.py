"""Does a quantity keep growing over a loop, or did it only warm up, or jump once?"""

import itertools
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tfrepro.measure.sequential import Side, interval, side_of

WINDOWS = 16

# An undecided loop goes on with longer windows. That smooths a staircase into a slope, and leaves
# a warm-up behind.
_STRETCHES = (1, 2, 4)


@dataclass(frozen=True)
class Growth:
    side: Side | None
    per_step: float  # the median over the last windows
    low: float
    high: float
    series: list[tuple[int, float]]  # steps so far, and the reading


def judge(rates: Sequence[float], bound: float) -> Side | None:
    """`rates` is the growth per step in each of several equal windows."""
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
) -> Growth:
    """`advance(n)` runs n more steps, and reads the quantity."""
    series = [(warmup, advance(warmup))]
    for stretch in _STRETCHES:
        length = -(-steps // WINDOWS) * stretch
        done, last = series[-1]
        readings = [advance(length) for _ in range(WINDOWS)]
        series += [(done + length * (1 + n), reading) for n, reading in enumerate(readings)]
        rates = [(b - a) / length for a, b in itertools.pairwise([last, *readings])]
        if side := judge(rates, bound):
            break
    return Growth(side, statistics.median(rates), *interval(rates), series)
