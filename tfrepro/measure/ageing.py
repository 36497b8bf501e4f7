"""Does a step get slower the more often it has run?

One loop's curve cannot tell, since it also shows the machine's drift. So a loop that has run many
steps races one that has just begun, and one of middle age then tells a slope from a jump.
"""

import contextlib
import random
from dataclasses import dataclass

from tfrepro.measure.comparison import Comparison, compare, one_round
from tfrepro.measure.repro import Workload, single_steps
from tfrepro.measure.sequential import Budget, Side, sample_until_decided

# On a slope, each half of the loop adds half of the slowdown. After one jump, a half adds none.
_LEAST_SHARE_OF_A_HALF = 0.1
_BATCH = 20  # steps in one request, each of which has its own time-out
_NOTES = {"above": "", "below": "; one jump, and no slope", None: "; a slope or one jump"}


@dataclass(frozen=True)
class Ageing:
    side: Side | None
    comparison: Comparison  # of the old loop with the young one
    curve: list[float]
    note: str = ""


class _Loop(contextlib.ExitStack):
    """A timer on a loop of a given age. Sampling ages it, so after `lifetime` it starts anew."""

    def __init__(self, workload: Workload, age: int, lifetime: int | None) -> None:
        super().__init__()
        self._workload, self._age, self._lifetime = workload, age, lifetime
        self.curve: list[float] = []
        self._samples = 0

    def start(self) -> "_Loop":
        self.close()
        self._trial = self.enter_context(self._workload._started())
        batches = (min(_BATCH, self._age - done) for done in range(0, self._age, _BATCH))
        self.curve = [seconds for batch in batches for seconds in single_steps(self._trial, batch)]
        self._samples = 0
        return self

    def __call__(self) -> float:
        if self._samples == self._lifetime:
            self.start()
        self._samples += 1
        return single_steps(self._trial, 1)[0]


def measure_ageing(
    workload: Workload, steps: int, warmup: int, factor: float, budget: Budget, order: random.Random
) -> Ageing:
    with (
        _Loop(workload, warmup + steps, None) as old,
        _Loop(workload, warmup + steps // 2, None) as middle,
        _Loop(workload, warmup, max(12, steps // 4)) as young,
    ):
        comparison = compare(old.start(), young.start(), factor, budget, order)
        if comparison.ratio.side != "above":
            return Ageing(comparison.ratio.side, comparison, old.curve[warmup:])
        middle.start()
        young.start()

        def smaller_share() -> float:
            first, second, third = one_round([young, middle, old], order)
            return min(second - first, third - second) / (abs(third - first) or 1e-9)

        side = sample_until_decided(smaller_share, _LEAST_SHARE_OF_A_HALF, budget).side
        return Ageing(side, comparison, old.curve[warmup:], _NOTES[side])
