"""Is the median above a bound? A test that may be looked at after every sample.

Each sample is a bet that it falls above the bound. If the median is not above, no way of betting
gains on average, so by Ville's inequality the stake ever grows to 1/risk times its size with a
probability of at most `risk`, however long and often one looks. Only signs enter, so an outlier
counts as one sample, and the noise may have any shape and change as it likes.
"""

import functools
import math
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

# A false alarm costs more than a miss. Both are worst cases, for an effect right at the bound.
FALSE_ALARM_RISK = 0.001
MISS_RISK = 0.01

# The stake is split: bold bets settle a clear effect in 12 rounds, and timid ones a faint effect.
_BETS = (0.95, 0.6, 0.3)

Side = Literal["above", "below"]


@dataclass(frozen=True)
class Budget:
    """How long a test may go on without a decision."""

    rounds: int = 300
    seconds: float = 30.0
    patience: float = 120.0  # it goes on this long while a decision is within reach
    rounds_in_any_case: int = 20  # slow steps still get enough rounds to show a clear effect


@dataclass(frozen=True)
class Estimate:
    """What samples say of their median, and on which side of the bound it lies."""

    side: Side | None  # None: the budget ran out
    median: float
    low: float  # each end holds with probability 1 - MISS_RISK, whenever sampling stopped
    high: float
    rounds: int
    ran_out_of_time: bool = False  # and more of it might have decided


def evidence(wins: int, rounds: int) -> float:
    """Give the logarithm of the e-value against "a win is no likelier than a loss"."""
    logs = [wins * math.log1p(bet) + (rounds - wins) * math.log1p(-bet) for bet in _BETS]
    top = max(logs)
    return top + math.log(statistics.fmean(math.exp(log - top) for log in logs))


@functools.cache
def wins_needed(rounds: int, risk: float) -> int:
    """Give the fewest wins that convince: more than `rounds` if no number does yet."""
    for wins in range(rounds // 2, rounds + 1):
        if evidence(wins, rounds) >= -math.log(risk):
            return wins
    return rounds + 1


def side_of(samples: Sequence[float], bound: float, risk: float = FALSE_ALARM_RISK) -> Side | None:
    """Say on which side of the bound the median lies, or give None if that is still open."""
    above = sum(sample > bound for sample in samples)
    if above >= wins_needed(len(samples), risk):
        return "above"
    if len(samples) - above >= wins_needed(len(samples), MISS_RISK):
        return "below"
    return None


def interval(samples: Sequence[float]) -> tuple[float, float]:
    """Give the range of medians that the same test cannot rule out."""
    needed = wins_needed(len(samples), MISS_RISK)
    if needed > len(samples):
        return -math.inf, math.inf
    ordered = sorted(samples)
    return ordered[-needed], ordered[needed - 1]


def may_decide(above: int, rounds: int, reach: int) -> bool:
    """Say whether `reach` rounds could decide, at the best rate that is still plausible."""
    leeway = 1 / math.sqrt(rounds)  # two standard errors, at most
    for wins, risk in ((above, FALSE_ALARM_RISK), (rounds - above, MISS_RISK)):
        best_rate = min(1, wins / rounds + leeway)
        if evidence(wins + round((reach - rounds) * best_rate), reach) >= -math.log(risk):
            return True
    return False


def sample_until_decided(
    draw: Callable[[], float],
    bound: float,
    budget: Budget,
    clock: Callable[[], float] = time.monotonic,
    is_glaring: Callable[[Sequence[float]], bool] = lambda samples: False,
) -> Estimate:
    """Draw samples until their side of the bound is known, or the budget ends.

    `is_glaring` says when they are so far from it that they need no statistics.
    """
    started = clock()
    samples: list[float] = []
    while True:
        samples.append(draw())
        if is_glaring(samples):
            median = statistics.median(samples)
            plain: Side = "above" if median > bound else "below"
            return Estimate(plain, median, min(samples), max(samples), len(samples))
        side = side_of(samples, bound)
        spent, rounds = clock() - started, len(samples)
        is_over, is_short = rounds >= budget.rounds, False
        if not side and spent > budget.seconds and rounds >= budget.rounds_in_any_case:
            reach = min(budget.rounds, int(rounds * budget.patience / spent))
            above = sum(sample > bound for sample in samples)
            is_over |= spent > budget.patience or not may_decide(above, rounds, reach)
            is_short = may_decide(above, rounds, budget.rounds)
        if side or is_over:
            return Estimate(side, statistics.median(samples), *interval(samples), rounds, is_short)
