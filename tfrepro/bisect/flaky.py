"""Repeats trials, for a bug that does not show in every one.

Only "clean" can be a false answer, and only the clean side of a boundary can misplace it. So one
failure settles a release, and it is the clean side that must pass often enough.
"""

import math
from collections import Counter
from collections.abc import Callable

from packaging.version import Version

Trial = Callable[[Version], bool | None]  # whether the bug showed; None if it could not be asked

_FAILURES_FOR_A_RATE = 8
_MOST_TRIALS_FOR_A_RATE = 200
_RELEASES_AT_RISK = 4  # the clean answers over which the risk is spread


def lowest_rate(failures: int, trials: int) -> float:
    """The lower end of Wilson's 95% interval."""
    z = 1.96
    spread = z * math.sqrt(failures * (trials - failures) / trials + z * z / 4)
    return (failures + z * z / 2 - spread) / (trials + z * z)


class Repeater:
    def __init__(self, trial: Trial, confidence: float, looks: Callable[[], int]) -> None:
        """`looks()` is how many trials can be spared to notice that a bug is flaky."""
        self._trial, self._looks = trial, looks
        self.confidence = confidence
        self._failed: Counter[Version] = Counter()
        self._passed: Counter[Version] = Counter()

    @property
    def counts(self) -> tuple[int, int]:
        """Failures and trials, on the releases that have the bug."""
        failures = self._failed.total()
        return failures, failures + sum(self._passed[version] for version in self._failed)

    @property
    def is_flaky(self) -> bool:
        failures, trials = self.counts
        return failures < trials

    @property
    def passes_needed(self) -> int:
        if not self.is_flaky:
            return 1
        risk = (1 - self.confidence) / _RELEASES_AT_RISK
        return math.ceil(math.log(risk) / math.log1p(-lowest_rate(*self.counts)))

    def record(self, version: Version, showed: bool) -> None:
        (self._failed if showed else self._passed)[version] += 1

    def ask(self, version: Version, *, at_least: Callable[[], int] = lambda: 1) -> bool | None:
        """Try until the bug shows, or has stayed away long enough."""
        while version not in self._failed:
            if self._passed[version] >= max(at_least(), self.passes_needed):
                return False
            if not self._try(version):
                return False if self._passed[version] else None
        self._learn_the_rate(version)
        return True

    def ask_of_a_bad_end(self, version: Version) -> bool | None:
        """The user has seen it here, so a few clean trials do not overrule them."""
        return self.ask(version, at_least=lambda: 3 * self._looks())

    def settle(self, version: Version) -> bool | None:
        """Ask again of the clean side of a boundary."""
        return self.ask(version, at_least=self._looks)

    def _learn_the_rate(self, version: Version) -> None:
        while True:
            failures, trials = self.counts
            if self.is_flaky:
                enough = failures >= _FAILURES_FOR_A_RATE or trials >= _MOST_TRIALS_FOR_A_RATE
            else:
                enough = trials >= self._looks()
            if enough or not self._try(version):
                return

    def _try(self, version: Version) -> bool:
        showed = self._trial(version)
        if showed is not None:
            self.record(version, showed)
        return showed is not None
