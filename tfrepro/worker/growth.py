"""The rule of growth: a quantity keeps growing if each stretch of a loop adds its share.

A warm-up does all its rising early, and a jump all at once, so either leaves a stretch that adds
nothing. The callers differ only in how they read the levels between the stretches.
"""

from typing import Sequence

LEAST_SHARE = 0.1


def smallest_share(levels: Sequence[float]) -> float:
    """Give the smallest gain from one level to the next, as a share of the whole change."""
    gains = [after - before for before, after in zip(levels, levels[1:])]
    return min(gains) / (abs(levels[-1] - levels[0]) or 1e-9)


def steady_rise(levels: Sequence[float]) -> float:
    """Give how far a few levels rose, or 0 if that was a warm-up or one jump."""
    return levels[-1] - levels[0] if smallest_share(levels) >= LEAST_SHARE else 0


def later_half(count: int) -> int:
    """Give the index at which the later half of `count` readings begins."""
    return count // 2


def late_rise(readings: Sequence[float]) -> float:
    """Give how far a running program's readings rose steadily in their later half, or else 0."""
    half = readings[later_half(len(readings)) :]
    if len(half) < 5 or half[-1] <= half[0]:
        return 0
    last = len(half) - 1
    quarters = [half[round(last * quarter / 4)] for quarter in range(5)]
    return half[-1] - half[0] if steady_rise(quarters) or _rises_through_a_dip(half) else 0


def _rises_through_a_dip(readings: Sequence[float]) -> bool:
    """Say whether most readings add their share. Collecting garbage dents a real leak too."""
    gains = sorted(after - before for before, after in zip(readings, readings[1:]))
    count = len(gains)
    if count < 7 or gains[count // 4] <= 0:
        return False
    typical_share = gains[count // 2] * count / (readings[-1] - readings[0])
    return 0.5 <= typical_share <= 3 and min(readings[count // 2 :]) > readings[0]
