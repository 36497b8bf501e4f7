"""Repeats trials, for a bug that does not show in every one.

Only "clean" can be a false answer, and only the clean side of a boundary can misplace it. So one
failure settles a release, and it is the clean side that must pass often enough.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass

Attempt = Callable[[], bool | None]  # whether the bug showed; None if it could not be asked

_FAILURES_FOR_A_RATE = 8
_MOST_TRIALS_FOR_A_RATE = 200
_RELEASES_AT_RISK = 4  # the clean answers over which the risk is spread


@dataclass(frozen=True)
class Allowance:
    """How many trials can be spared for one purpose: those that fit a time, within limits."""

    seconds: float
    fewest: int
    most: int

    def trials(self, seconds_each: float | None) -> int:
        """Count them. With None, a trial has statistics of its own, and one is enough."""
        if seconds_each is None:
            return 1
        return max(self.fewest, min(self.most, int(self.seconds / (seconds_each + 0.05))))


TO_FIND = Allowance(30.0, 3, 30)  # a bug that did not show at once, where the user has seen it
_TO_LOOK = Allowance(2.0, 3, 10)


def trials_to_notice(seconds_each: float | None, confidence: float) -> int:
    """Count the trials that it takes to notice that a bug comes and goes.

    It is missed if n trials show the bug on one release, and n + 1 do not on another that has it.
    Whatever its rate, that has a chance of at most about 2**-(2n + 1).
    """
    if seconds_each is None:
        return 1
    needed = math.ceil((math.log2(_RELEASES_AT_RISK / (1 - confidence)) - 1) / 2)
    return max(needed, _TO_LOOK.trials(seconds_each))


def lowest_rate(failures: int, trials: int) -> float:
    """Give the lower end of Wilson's 95% interval."""
    z = 1.96
    spread = z * math.sqrt(failures * (trials - failures) / trials + z * z / 4)
    return (failures + z * z / 2 - spread) / (trials + z * z)


class Repeater:
    """Counts the trials of one bug. `where` is a release, or any other place to try it."""

    def __init__(self, confidence: float, looks: Callable[[], int]) -> None:
        """`looks()` is how many trials can be spared to notice that a bug is flaky."""
        self.confidence, self._looks = confidence, looks
        self._failed: Counter[Hashable] = Counter()
        self._passed: Counter[Hashable] = Counter()

    @property
    def counts(self) -> tuple[int, int]:
        """Failures and trials, on the releases that have the bug."""
        failures = self._failed.total()
        return failures, failures + sum(self._passed[where] for where in self._failed)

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

    @property
    def notes(self) -> tuple[str, ...]:
        """What to tell the user, if the bug is flaky."""
        if not self.is_flaky:
            return ()
        failures, trials = self.counts
        note = (
            f"The bug is flaky: it showed in {failures} of {trials} trials. A release is "
            f"clean after {self.passes_needed} passes, with {self.confidence:.1%} confidence."
        )
        return (note,)

    def attempt(self, where: Hashable, attempt: Attempt) -> bool | None:
        """Run one trial, and count it."""
        showed = attempt()
        if showed:
            self._failed[where] += 1
        elif showed is not None:
            self._passed[where] += 1
        return showed

    def note_failure(self, where: Hashable) -> None:
        """Count a trial that was run elsewhere, and showed the bug."""
        self._failed[where] += 1

    def find(self, where: Hashable, attempt: Attempt, at_least: Callable[[], int]) -> bool | None:
        """Try until the bug shows, or has stayed away long enough."""
        while where not in self._failed:
            if self._passed[where] >= max(at_least(), self.passes_needed):
                return False
            if self.attempt(where, attempt) is None:
                return False if self._passed[where] else None
        return True

    def learn_rate(self, where: Hashable, attempt: Attempt) -> None:
        """Repeat where the bug is, until it has proved steady or its rate is known."""
        while True:
            failures, trials = self.counts
            if self.is_flaky:
                enough = failures >= _FAILURES_FOR_A_RATE or trials >= _MOST_TRIALS_FOR_A_RATE
            else:
                enough = trials >= self._looks()
            if enough or self.attempt(where, attempt) is None:
                return

    def ask(
        self, where: Hashable, attempt: Attempt, at_least: Callable[[], int] = lambda: 1
    ) -> bool | None:
        """Say whether the bug shows there, and if it does learn how often."""
        if showed := self.find(where, attempt, at_least):
            self.learn_rate(where, attempt)
        return showed


def shows_often(attempt: Attempt, hits: int, trials: int) -> bool:
    """Tell whether the bug shows `hits` times within `trials`, as soon as that is known."""
    while 0 < hits <= trials:
        if (showed := attempt()) is None:
            return False
        trials -= 1
        if showed:
            hits -= 1
    return hits == 0
