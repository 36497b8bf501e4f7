"""Does the target fail, and is that the same bug?

Across releases the same bug is the same innermost statement of the user's code, since messages
change. Across variants of a script it must also keep its `signature`. One bug may have several:
of two ops that fail side by side, TensorFlow reports whichever was first.
"""

import functools
import math
from collections.abc import Hashable
from dataclasses import replace

from tfrepro.algorithms.repetition import Repeater, shows_often
from tfrepro.errors import Inconclusive
from tfrepro.model import Outcome, Symptom, Verdict
from tfrepro.question.base import Answer, Question, Settings, Side
from tfrepro.targets import Target
from tfrepro.trials.lab import Lab

# Seconds, and the fewest and most trials: to find a bug that did not show at once, and to notice
# one that comes and goes.
_TO_FIND, _TO_LOOK = (30.0, 3, 30), (2.0, 3, 10)
_RISK_OF_A_MISS = 0.1  # for each variant of a flaky script
_SHORTEST_HANG = 0.5
_RUNS_OF_A_RACE = 3  # for a wording that was too rare to show while the bug was established


class SymptomQuestion(Question):
    """A state is True for the bug, False for a clean run, or the place of a later failure."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.counts_removals = False  # in an upgrade, an API or a package that is gone is a break
        self._failures: dict[Hashable, Symptom] = {}  # by state
        self._places: set[Hashable] = set()
        self._other_signatures: set[tuple[str, ...]] = set()  # that the original has shown too
        self._repeater = Repeater(settings.confidence, functools.partial(self._trials, *_TO_LOOK))
        self._seconds: float | None = 0.0  # of the last run; None if it has statistics of its own
        self._hits, self._tries = 1, 1  # a variant must show the bug this often in this many
        self._passes = 1  # and stay clean this often on the good release
        self._seconds_when_good = 0.0

    def survey(self, target: Target, lab: Lab) -> Outcome:
        return target.run(lab, expect=self.settings.expect)

    def ask(self, target: Target, lab: Lab, *, is_bad_end: bool = False) -> Answer:
        # The user has seen it at the bad end, so a few clean trials do not overrule them.
        at_least = functools.partial(self._trials, *_TO_FIND) if is_bad_end else lambda: 1
        self._repeater.ask(lab, functools.partial(self._attempt, target, lab), at_least)
        return self.answers[lab]

    def confirm_change(self, target: Target, one: Lab, other: Lab) -> None:
        repeater = self._repeater
        bad, good = (one, other) if self.answers[one].state is True else (other, one)
        for lab in (good, bad):
            state, again = (
                self.answers[lab].state,
                functools.partial(self._attempt, target, lab, True),
            )
            if state is True:
                tries = max(_TO_LOOK[1], repeater.passes_needed)
                if not any(repeater.attempt(lab, again) for _ in range(tries)):
                    raise Inconclusive(
                        f"On {lab.title} only forks fail, and no new process: try --fresh."
                    )
            elif not repeater.attempt(lab, again) and self._last.state != state:
                raise Inconclusive(
                    f"On {lab.title} it behaves otherwise in a new process "
                    f"({self._last.detail or self._last.verdict}): try --fresh."
                )
        looks = functools.partial(self._trials, *_TO_LOOK)
        repeater.ask(good, functools.partial(self._attempt, target, good), looks)

    def is_bad(self, state: Hashable) -> bool:
        return bool(state)

    def change(self, before: Hashable, after: Hashable) -> str:
        if not (before and after):
            return super().change(before, after)
        # The release that stops sooner has a break that the other one gets past.
        old, new = self._failures[before], self._failures[after]
        if new.precedes(old, surely=True):
            return "introduced"
        return "fixed" if old.precedes(new, surely=True) else "changed"

    def contrast(self, one: Lab, other: Lab) -> tuple[str, str]:
        def located(answer: Answer) -> str:
            failure = self._failures.get(answer.state)
            place = f"{failure.file}:{failure.line}: " if failure and failure.line else ""
            return place + answer.detail

        return located(self.answers[one]), located(self.answers[other])

    @property
    def notes(self) -> list[str]:
        (failures, trials), passes = self._repeater.counts, self._repeater.passes_needed
        note = (
            f"The bug is flaky: it showed in {failures} of {trials} trials. A release is "
            f"clean after {passes} passes, with {self.settings.confidence:.1%} confidence."
        )
        return [note] * self._repeater.is_flaky

    def _trials(self, seconds: float, fewest: int, most: int) -> int:
        if self._seconds is None:
            return 1
        return max(fewest, min(most, int(seconds / (self._seconds + 0.05))))

    def _attempt(
        self,
        target: Target,
        lab: Lab,
        fresh: bool = False,
        timeout: float | None = None,
        *,
        is_original: bool = False,
    ) -> bool | None:
        """Run the target once, note the answer, and say whether the bug showed."""
        outcome = self._run(target, lab, fresh=fresh, timeout=timeout)
        self._seconds = None if target.repeats_itself else outcome.seconds
        self._last = answer = self._judge(target, outcome)
        if answer.state is True or self.answers.get(lab, Answer(None, "")).state is None:
            self.answers[lab] = answer
        if is_original and (rival := self._rival_in(outcome, target)):
            self._other_signatures.add(rival.signature)
        return None if answer.state is None else answer.state is True

    def _judge(self, target: Target, outcome: Outcome) -> Answer:
        if outcome.verdict == Verdict.CLEAN:
            return Answer(False, Verdict.CLEAN, "; ".join(outcome.notes))
        if not (failures := self._breaks_in(outcome)):
            return Answer.none(outcome)
        first = failures[0]
        if not self._failures:
            self._failures[True], self._places, self.shown = first, target.places_of(first), outcome
        for failure in failures:
            if self.settings.expect is not None or target.places_of(failure) & self._places:
                return Answer(True, Verdict.REPRODUCED, str(failure))
        # A run that fails further on has got past the bug's statement. A hang may be anywhere.
        bug = self._failures[True]
        if bug.precedes(first) and not (bug.hit_a_limit or first.hit_a_limit):
            self._failures[first.file, first.line] = first
            return Answer((first.file, first.line), Verdict.REPRODUCED, str(first))
        where = f"at {first.file}:{first.line}" if first.line else "in another way"
        return Answer(None, Verdict.UNTESTABLE, f"it fails elsewhere, {where}: {first}")

    def _breaks_in(self, outcome: Outcome) -> list[Symptom]:
        """The failures of a run that count against the release."""
        if outcome.symptom is None or self.settings.expect is not None:
            return [outcome.symptom] if outcome.symptom and outcome.verdict.is_decided else []
        counted = ("", "api", "package") if self.counts_removals else ("",)
        return [each for each in (outcome.symptom, *outcome.others) if each.missing in counted]

    def establish(self, target: Target, bad: Lab, good: Lab | None) -> None:
        attempt = functools.partial(self._attempt, target, bad, is_original=True)
        found = self._repeater.find(bad, attempt, functools.partial(self._trials, *_TO_FIND))
        if found is None:
            raise self._no_bug(bad, f"is {self._last.verdict}: {self._last.detail}")
        if not (found and self.shown):
            raise self._no_bug(
                bad,
                "shows no bug: check --tf, or if it only prints or is slow, give --good with "
                "--on output or --on time.",
            )
        self.expected, self.actual = "it runs to its end", self._last.detail
        if self._failures[True].kind == "timeout":
            self.timeout = self._time_to_hang(target, bad, self.shown.seconds)
        else:
            self._allow_for(self.shown.seconds, bad)
        self._repeater.learn_rate(bad, functools.partial(attempt, timeout=self.timeout))
        self._passes = self._repeater.passes_needed
        if self._repeater.is_flaky:
            failures, trials = self._repeater.counts
            # Two hits, or else each lucky step could make the bug rarer, until it is gone.
            self._hits = 2
            self._tries = 1 + math.ceil(-1.5 * math.log(_RISK_OF_A_MISS) * trials / failures)
        if good:
            answer = self.ask(target, good)
            if answer.state is not False:
                what = "fails too" if answer.state else f"is {answer.verdict}"
                raise self._no_bug(
                    good, f"{what} ({answer.detail}): `tfrepro bisect` finds a good release."
                )
            self._seconds_when_good = 5 + 10 * (self._seconds or 0)
            self.expected += f", as on {good.version}"

    def holds(self, variant: Target, bad: Lab, good: Lab | None) -> bool:
        attempt = functools.partial(self.shows, variant, bad)
        return shows_often(attempt, self._hits, self._tries) and self._stays_clean(
            variant, good, self._passes
        )

    def confirm(self, variant: Target, bad: Lab, good: Lab | None) -> bool:
        is_steady, looks = self._hits == self._tries, self._trials(*_TO_LOOK)
        forked = (looks, looks) if is_steady else (self._hits, 2 * self._tries)
        attempt = functools.partial(self.shows, variant, bad, most_runs=_RUNS_OF_A_RACE)
        return (
            shows_often(attempt, *forked)
            and shows_often(
                functools.partial(attempt, fresh=True), 1, 1 if is_steady else self._tries
            )
            and self._stays_clean(variant, good, max(self._passes, looks) - 1)
            and self._stays_clean(variant, good, 1, fresh=True)
        )

    def be_stricter(self) -> None:
        """Ask for more runs, as after the loss of a seed, which leaves the bug to luck."""
        if self._failures[True].kind == "timeout":
            self.timeout = 4 * (self.timeout or _SHORTEST_HANG)
        else:
            self._hits, self._tries, self._passes = (
                3 * self._hits,
                3 * self._tries,
                3 * self._passes,
            )

    def shows(
        self, variant: Target, lab: Lab, *, fresh: bool = False, most_runs: int = 1
    ) -> bool | None:
        """Run a variant. None if it fails, but not with the established bug."""
        timeout = None if fresh else self.timeout
        outcome = self._run_past_rivals(variant, lab, fresh, timeout, most_runs)
        return self._shown_by(outcome, variant, fresh)

    def side_of(self, target: Target, lab: Lab, bad: Lab, good: Lab, *, fresh: bool) -> Side:
        # A hang gets as long as the good release may take, and then counts.
        timeout = None if fresh else max(self.timeout or 0, (self._seconds_when_good - 5) / 3 + 1)
        for attempt in range(self._passes + 2 * fresh):
            is_fresh = fresh and not attempt
            outcome = self._run_past_rivals(target, lab, is_fresh, timeout, _RUNS_OF_A_RACE)
            if (shown := self._shown_by(outcome, target, fresh=False)) is not False:
                return Side(False) if shown else Side.neither(outcome)
        return Side(True)

    def _run_past_rivals(
        self, variant: Target, lab: Lab, fresh: bool, timeout: float | None, most_runs: int
    ) -> Outcome:
        """Run it, and again while another failure may only have come first."""
        for _ in range(most_runs):
            outcome = self._run(variant, lab, fresh=fresh, timeout=timeout)
            if not self._rival_in(outcome, variant):
                break
        return outcome

    def _rival_in(self, outcome: Outcome, variant: Target) -> Symptom | None:
        """A failure from the bug's own statement and function of the library, in other words."""
        failures = self._in_place(outcome, variant)
        if not failures or any(map(self._has_the_signature, failures)):
            return None
        bug, failure = self._failures[True], failures[0]
        is_cut_short = bug.hit_a_limit or failure.hit_a_limit
        return failure if failure.raiser == bug.raiser and not is_cut_short else None

    def _in_place(self, outcome: Outcome, variant: Target) -> list[Symptom]:
        return [each for each in self._breaks_in(outcome) if variant.places_of(each) & self._places]

    def _has_the_signature(self, failure: Symptom) -> bool:
        return failure.signature in {self._failures[True].signature, *self._other_signatures}

    def _shown_by(self, outcome: Outcome, variant: Target, fresh: bool) -> bool | None:
        if outcome.verdict == Verdict.CLEAN:
            return False
        for failure in filter(self._has_the_signature, self._in_place(outcome, variant)):
            if fresh:
                self.shown, self.actual = replace(outcome, symptom=failure), str(failure)
            return True
        return None

    def in_new_processes(
        self, target: Target, lab: Lab, times: int, timeout: float
    ) -> Symptom | None:
        """Give the target's symptom if it shows the same bug each time."""
        attempt = functools.partial(self._attempt, target, lab, True, timeout)
        return self._failures[True] if shows_often(attempt, times, times) else None

    def _time_to_hang(self, target: Target, lab: Lab, longest: float) -> float:
        """Twice what it takes to reach the statement that hangs. The result gets the full time."""
        self.timeout = _SHORTEST_HANG
        while self.timeout < longest / 2 and not self.shows(target, lab):
            self.timeout *= 2
        return 2 * self.timeout

    def _stays_clean(
        self, variant: Target, good: Lab | None, times: int, fresh: bool = False
    ) -> bool:
        timeout = max(self.timeout or 0, self._seconds_when_good)
        return good is None or all(
            self._run(variant, good, fresh=fresh, timeout=timeout).verdict == Verdict.CLEAN
            for _ in range(times)
        )
