"""What all kinds of bug share.

A bug never changes. It starts as a bare question, such as "does this fail?", and each method that
learns something gives a new one. A search across releases learns with `given` and `between`. To
try variants of a script, or altered labs, a bug is first `established` on a bad lab, and if there
is one, a good lab.
"""

import enum
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

from tfrepro.bugs.settings import Settings
from tfrepro.errors import Inconclusive, ToolError
from tfrepro.model import Outcome, Symptom, Verdict
from tfrepro.targets import Target
from tfrepro.trials.lab import Lab

# An edit can make an endless loop, so a variant gets only so much longer than the original took.
_SLACK, _LEAST_SECONDS = 10, 5.0


class Status(enum.Enum):
    """What one look has found."""

    SHOWS = "shows"  # this very bug
    ABSENT = "absent"  # something ran that could have shown it
    OTHER = "other"  # another failure or output, which the sighting's key tells apart
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Sighting:
    """What a target did in a lab, as far as one bug is concerned."""

    lab: Lab
    status: Status
    verdict: str  # one of the five, or the name of a state such as "output 2"
    detail: str = ""
    key: str = ""
    outcome: Outcome | None = None  # of the run, if it took only one
    symptom: Symptom | None = None  # the failure that counts, of those in the outcome
    ratio: float | None = None  # of a cost, to that in the first lab
    is_fresh: bool = False  # whether it was seen in a new process
    hides_the_bug: bool = False  # another failure may have ended the run before it could show
    may_be_luck: bool = False  # another failure may only have won a race against it

    @classmethod
    def unknown(cls, lab: Lab, outcome: Outcome) -> Self:
        """Make the sighting of a run that could not tell."""
        return cls(lab, Status.UNKNOWN, outcome.verdict, outcome.summary, outcome=outcome)

    @property
    def state(self) -> Hashable | None:
        """A value that is equal where the target behaves alike, or None if that is not known."""
        return None if self.status is Status.UNKNOWN else (self.status, self.key)

    @property
    def shows(self) -> bool | None:
        """Whether the bug showed, or None if that is not known."""
        return None if self.status is Status.UNKNOWN else self.status is Status.SHOWS

    @property
    def is_absent(self) -> bool:
        return self.status is Status.ABSENT


@dataclass(frozen=True)
class Repeats:
    """How often to look for a bug that may come and go."""

    hits: int = 1  # a variant has the bug if it shows this often,
    tries: int = 1  # within this many forks
    passes: int = 1  # a lab lacks the bug once this many forks in a row have not shown it
    to_notice: int = 1  # forks that it takes to notice that a bug is not steady
    new_processes: int = 3  # that are tried, at most, where forks have shown the bug


@dataclass(frozen=True)
class Contrast:
    """How a target differs between an older lab and a newer one."""

    change: str  # "introduced", "fixed" or "changed"
    before: str
    after: str


@dataclass(frozen=True, kw_only=True, eq=False)
class Bug(ABC):
    """What is asked of a target. It alone knows what counts as the same bug."""

    settings: Settings = field(default_factory=Settings)
    target: Target | None = None  # in which it was seen; any other is a variant of that
    bad: Sighting | None = None  # where it showed
    good: Sighting | None = None  # where it did not
    repeats: Repeats = Repeats()
    timeout: float | None = None  # for a variant, or an altered lab
    notes: tuple[str, ...] = ()  # for the user, such as that it is flaky

    # Whether a second look could find what the first has missed.
    may_be_flaky: ClassVar[bool] = False
    # Whether a look measures the machine. It then runs alone, and has its own statistics.
    is_timed: ClassVar[bool] = False
    # Whether a look at a variant holds it against the same variant in the good lab.
    compares_labs: ClassVar[bool] = False

    @abstractmethod
    def look(self, target: Target, lab: Lab, *, fresh: bool = False) -> Sighting:
        """Look once, in a fork or with `fresh` in a new process."""

    # In a search across releases

    def given(self, target: Target, sighting: Sighting) -> Self:
        """Learn from a sighting, such as what the bug is from the first failure."""
        return self

    def between(self, target: Target, good: Sighting, bad: Sighting, *, is_forward: bool) -> Self:
        """Learn what is to be searched for from the two ends that the user gave.

        With `is_forward`, the good one is the older.
        """
        return self

    def reread(self, target: Target, sighting: Sighting) -> Sighting:
        """Judge an earlier sighting by what is known now, without running anything."""
        return sighting

    def contrast(self, target: Target, before: Sighting, after: Sighting) -> Contrast:
        """Say how the two sides of a boundary differ."""
        change = "introduced" if after.shows else "fixed"
        return Contrast(change, before.detail, after.detail)

    def behaviour(self, sighting: Sighting) -> str:
        """Say in a few words what the target did, such as "crashes with SIGSEGV"."""
        return f"is {sighting.verdict}"

    def seconds_of_a_look(self, target: Target, last: Sighting | None) -> float | None:
        """Give what one more look would cost, or None if one look is enough."""
        if not self.may_be_flaky or target.repeats_itself:
            return None
        return last.outcome.seconds if last and last.outcome else 0.0

    # With variants and altered labs

    @abstractmethod
    def established(self, target: Target, bad: Lab, good: Lab | None) -> Self:
        """Learn the bug. Raises `Inconclusive` unless it shows on `bad` and not on `good`."""

    def stricter(self) -> Self:
        """Ask for more evidence, after a variant held and then was not confirmed."""
        return self

    def run_once(self, target: Target, lab: Lab) -> None:
        """Run what is asked about, for the sake of a prelude that watches it."""
        self._run(target, lab, timeout=self.timeout)

    @property
    def shown(self) -> Sighting:
        """Where an established bug showed."""
        assert self.bad, "the bug is established"
        return self.bad

    @property
    @abstractmethod
    def expected(self) -> str:
        """What should happen, in a line. It is known once the bug is established."""

    @property
    def actual(self) -> str:
        """What happens instead, in a line."""
        return self.shown.detail

    def _run(self, target: Target, lab: Lab, **how: Any) -> Outcome:
        """Run the target. A failure of our own says nothing of the bug, and so is raised."""
        outcome = target.run(lab, expect=self.settings.expect, **how)
        if outcome.verdict == Verdict.ERROR:
            raise ToolError(f"On {lab.title}: {outcome.reason}")
        return outcome

    def _is_an_end(self, lab: Lab) -> bool:
        """Tell whether the lab has the release of the bad lab or of the good one."""
        return any(end and end.lab.subject == lab.subject for end in (self.bad, self.good))

    def _allowing_for(self, seconds: float, lab: Lab) -> Self:
        """Set the time-out of variants, given how long the original takes."""
        limit = max(_LEAST_SECONDS, _SLACK * seconds)
        return replace(self, timeout=min(lab.options.timeout or math.inf, limit))


def no_bug(target: Target, lab: Lab, what: str) -> Inconclusive:
    """Make the error for a target on which a bug cannot be established."""
    noun = "script" if target.script else "command"
    return Inconclusive(f"On {lab.title}, the {noun} {what}")
