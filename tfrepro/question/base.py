"""What all questions share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, fields
from typing import Any

from tfrepro.errors import Inconclusive, ToolError, Untestable, UsageError
from tfrepro.model import Outcome, Verdict
from tfrepro.question.journal import Journal, survives
from tfrepro.targets import Target
from tfrepro.trials.lab import Lab

MODES = ("symptom", "output", "time", "memory")

# An edit can make an endless loop, so a variant gets only so much longer than the original took.
_SLACK, _LEAST_SECONDS = 10, 5.0


@dataclass(frozen=True)
class Settings:
    """A question as the command line puts it. Each field is a flag of that name."""

    on: str = "symptom"
    expect: str | None = None
    workload: str | None = None
    factor: float = 1.5
    confidence: float = 0.99
    patience: float = 600.0  # seconds for one comparison of costs

    def require_a_change(self) -> None:
        """A search needs a factor that sets two sides apart. A matrix may have a factor of 1."""
        if not self.factor > 1:
            raise UsageError(f"--factor {self.factor:g} is no change: give more than 1.")

    @property
    def is_of_cost(self) -> bool:
        return self.on in ("time", "memory")

    @property
    def flags(self) -> list[str]:
        given = ((each.name, getattr(self, each.name), each.default) for each in fields(self))
        return [
            part
            for name, value, default in given
            if value != default
            for part in (f"--{name}", f"{value:.15g}" if isinstance(value, float) else str(value))
        ]


@dataclass(frozen=True)
class Answer:
    state: Hashable | None  # equal where the target behaves alike, and None where that is not known
    verdict: str  # one of the five, or the name of a state such as "output 2"
    detail: str = ""

    @classmethod
    def none(cls, outcome: Outcome) -> "Answer":
        return cls(None, outcome.verdict, outcome.summary)


@dataclass(frozen=True)
class Side:
    is_good: bool | None  # None if the target fails in a way of its own
    log: str = ""  # of that failure

    @classmethod
    def neither(cls, outcome: Outcome) -> "Side":
        failure = outcome.symptom
        said = [failure.traceback, failure.message] if failure else []
        return cls(None, "\n".join([outcome.stderr, *said]))


def key_of(lab: Lab) -> str:
    """Name a lab in a journal, apart from one whose Python or packages were swapped."""
    return f"{lab.subject} {getattr(lab.subject, 'wheels', '')} {lab.options.flags}"


class Question(ABC):
    """It alone knows what the same bug is, and how often one must look.

    Across releases: `ask` each, of which the first to answer settles what the bug is, and then
    `confirm_change` between two. Across variants of a script: `establish` the bug on the original,
    see whether it `holds` for each variant, and `confirm` the last.
    """

    can_share_the_machine = True

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.journal = Journal()
        self.answers: dict[Lab, Answer] = {}
        self.expected = self.actual = ""  # once established, in a line each
        self.shown: Outcome | None = None  # the latest run that was checked to show the bug
        self.timeout: float | None = None  # for a variant

    @abstractmethod
    def survey(self, target: Target, lab: Lab) -> Outcome:
        """Give the verdict of one cell of a matrix."""

    @abstractmethod
    def ask(self, target: Target, lab: Lab, *, is_bad_end: bool = False) -> Answer:
        """Find the target's state in this lab, and keep it in `answers`."""

    def compare_ends(self, target: Target, good: Lab, bad: Lab) -> None:  # noqa: B027
        """Learn what is to be searched for, once both ends are known. It may correct `answers`."""

    @abstractmethod
    def confirm_change(self, target: Target, one: Lab, other: Lab) -> None:
        """Check two answers in new processes. Corrects them, or raises `Inconclusive`."""

    @abstractmethod
    def establish(self, target: Target, bad: Lab, good: Lab | None) -> None:
        """Learn the bug. Raises `Inconclusive` unless it shows on `bad` and not on `good`."""

    @abstractmethod
    def holds(self, variant: Target, bad: Lab, good: Lab | None) -> bool:
        """Check quickly that a variant has the established bug."""

    @abstractmethod
    def confirm(self, variant: Target, bad: Lab, good: Lab | None) -> bool:
        """Check that thoroughly, and in new processes."""

    @abstractmethod
    def side_of(self, target: Target, lab: Lab, bad: Lab, good: Lab, *, fresh: bool) -> Side:
        """Ask a lab that was tampered with, which may be `bad` or `good` itself.

        With `fresh`, the answer is a thorough one, from new processes.
        """

    def run_once(self, target: Target, lab: Lab) -> None:
        """Run what is asked about, for the sake of a prelude that watches it."""
        self._run(target, lab, timeout=self.timeout)

    def shows_on(self, target: Target, lab: Lab, bad: Lab, good: Lab | None) -> bool:
        """Ask a third release. Raises `Untestable` if it behaves like neither of the others."""
        answer = self.ask(target, lab)
        if answer.state not in (
            self.answers[bad].state,
            self.answers[good].state if good else False,
        ):
            raise Untestable(
                answer.detail if answer.state is None else f"it differs: {answer.detail}"
            )
        return answer.state == self.answers[bad].state

    def is_bad(self, state: Hashable) -> bool | None:
        """Whether the state has the bug. None where states are only different."""
        return None

    def change(self, before: Hashable, after: Hashable) -> str:
        return {True: "introduced", False: "fixed", None: "changed"}[self.is_bad(after)]

    def contrast(self, one: Lab, other: Lab) -> tuple[str, str]:
        """Say in a line for each lab how it differs from the other."""
        return self.answers[one].detail, self.answers[other].detail

    def be_stricter(self) -> None:  # noqa: B027  (output has no luck to guard against)
        """Take more care from now on, since a variant held and then was not confirmed."""

    @property
    def notes(self) -> list[str]:
        return []

    def _run(self, target: Target, lab: Lab, **how: Any) -> Outcome:
        """Run it, or replay a run that was no `fresh` one. Our own failure ends a search."""

        def run() -> Outcome:
            outcome = target.run(lab, expect=self.settings.expect, **how)
            if outcome.verdict == Verdict.ERROR:
                raise ToolError(f"On {lab.title}: {outcome.reason}")
            return outcome

        def is_replayable(outcome: Outcome) -> bool:
            """Outputs are compared with those of new runs, so scrubbing must not change one."""
            return not how.get("whole_output") or survives(outcome.stdout)

        if how.get("fresh"):
            return run()
        return self.journal.recall(key_of(lab), Outcome, run, is_replayable)

    def _allow_for(self, seconds: float, lab: Lab) -> None:
        self.timeout = min(lab.options.timeout or math.inf, max(_LEAST_SECONDS, _SLACK * seconds))

    @staticmethod
    def _no_bug(lab: Lab, what: str) -> Inconclusive:
        return Inconclusive(f"On {lab.title}, the script {what}")
