"""Which tests of a project fail, and where? One run on a release answers for all of them."""

import time
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from tfrepro import progress
from tfrepro.bugs.base import Bug, Contrast, Sighting, Status
from tfrepro.errors import Inconclusive
from tfrepro.model import Missing, Outcome, Symptom, Verdict
from tfrepro.model.units import counted
from tfrepro.targets import Target
from tfrepro.trials.commands import AFTERWARDS, holds
from tfrepro.trials.lab import Lab

PASSES = ""  # the state of a test that passes; that of one that fails is the place

# A test that changes is run again on both ends, this often at least and at most, and in between for
# these seconds. One that is a coin's toss then passes for steady with a chance of under 1%.
_FEWEST_REPEATS, _MOST_REPEATS, _REPEATING_SECONDS = 3, 10, 4.0
_WHOLE_REPEATS = 2
_MOST_NAMED = 5
# Each release is given the same of these. If a test that passed on one misses them on another,
# that release is the cause, as when it no longer brings a package along.
_SAME_FOR_ALL = (
    Missing.PACKAGE,
    Missing.PYTHON,
    Missing.VARIABLE,
    Missing.ARGUMENT,
    Missing.INPUT,
    Missing.PROGRAM,
)


def outcome_of(run: Outcome, test: str) -> Outcome:
    """Give a test's outcome. One that was never collected shares that of its file, or the run's."""
    if test in run.tests:
        return run.tests[test]
    holders = [name for name in run.tests if holds(name, test)]
    if holders:
        return run.tests[max(holders, key=len)]
    if test == AFTERWARDS or any(holds(test, name) for name in run.tests):
        return Outcome(Verdict.CLEAN)
    return Outcome(Verdict.UNTESTABLE, reason="there is no such test on this release")


def tests_in(runs: Iterable[Outcome]) -> list[str]:
    """List all that any run names, without the files whose tests another run got to."""
    names = dict.fromkeys(name for run in runs for name in run.tests)

    def holds_others(name: str) -> bool:
        return "::test" not in name and any(holds(name, test) for test in names if test != name)

    return [name for name in names if not holds_others(name)]


def place_of(symptom: Symptom) -> str:
    return f"{symptom.file}:{symptom.line}" if symptom.line else symptom.name


@dataclass(frozen=True, kw_only=True, eq=False)
class Suite(Bug):
    """The failures among a project's tests. Two labs agree if the same tests fail in one place.

    With two ends, the watched tests are those that steadily differ between them. Otherwise they
    are those that fail in the first lab where any does.
    """

    watched: tuple[str, ...] | None = None
    first_runs: Mapping[Lab, Outcome] = field(default_factory=dict)
    passed: frozenset[str] = frozenset()  # in any lab
    flaky: Mapping[str, str] = field(default_factory=dict)  # with what was seen of each
    set_apart: tuple[str, ...] = ()  # as they fail alike on both ends
    runs_whole: bool = False  # since some test depends on those before it, or on a new process

    def look(self, target: Target, lab: Lab, *, fresh: bool = False) -> Sighting:
        is_an_end = len(self.first_runs) < 2 and lab not in self.first_runs
        if is_an_end:
            for earlier in self.first_runs:  # its tests are about to be repeated, in forks
                earlier.start_soon(target.requirements)
        run = self.run(target, lab, None if is_an_end else self.watched, fresh=fresh)
        return replace(self._judge(lab, run), is_fresh=fresh)

    def run(
        self, target: Target, lab: Lab, tests: Sequence[str] | None, *, fresh: bool = False
    ) -> Outcome:
        """Run these tests, or with None all."""
        if self.runs_whole or AFTERWARDS in (tests or ()):
            tests, fresh = None, True
        return self._run(target.narrowed(tests), lab, fresh=fresh)

    def state_of(self, run: Outcome, test: str) -> str | None:
        """Give `PASSES`, the place of the test's failure, or None if the run does not tell."""
        outcome = outcome_of(run, test)
        if outcome.verdict == Verdict.CLEAN:
            return PASSES
        if outcome.symptom is None:
            return None
        is_lost = outcome.symptom.missing in _SAME_FOR_ALL and any(
            name == test or holds(test, name) for name in self.passed
        )
        return place_of(outcome.symptom) if outcome.verdict.is_decided or is_lost else None

    def given(self, target: Target, sighting: Sighting) -> Self:
        run, lab = sighting.outcome, sighting.lab
        assert run
        if lab in self.first_runs:
            seen = f"on {lab.title} it behaved otherwise in a second run"
            first = self.first_runs[lab]
            unlike = [
                test
                for test in self.watched or ()
                if self.state_of(run, test) != self.state_of(first, test)
            ]
            return self._without(dict.fromkeys(unlike, seen))
        passed = {name for name, outcome in run.tests.items() if outcome.verdict == Verdict.CLEAN}
        suite = replace(self, first_runs={**self.first_runs, lab: run}, passed=self.passed | passed)
        if suite.watched is None:
            return replace(suite, watched=suite._failing_in(run) or None)
        return suite

    def between(self, target: Target, good: Sighting, bad: Sighting, *, is_forward: bool) -> Self:
        suite = self.watching_changes(target, good.lab, bad.lab)
        if not suite.watched and suite.notes:
            raise Inconclusive(" ".join(["No boundary: no test changes.", *suite.notes]))
        return suite

    def watching_changes(self, target: Target, one: Lab, other: Lab) -> Self:
        """Watch the tests that steadily differ between two labs, where all have been run."""
        runs = self.first_runs[one], self.first_runs[other]
        watched, set_apart = [], []
        for test in tests_in(runs):
            here, there = (self.state_of(run, test) for run in runs)
            if here is not None and there is not None and here != there:
                watched.append(test)
            elif here and here == there:
                set_apart.append(test)
        suite = replace(self, watched=tuple(watched), set_apart=tuple(set_apart))
        first, second = [lab for lab in self.first_runs if lab in (one, other)]
        if watched:
            second.start_soon(target.requirements)
        suite = suite._without_the_flaky(target, first)._without_the_flaky(target, second)
        return suite._without({})

    def reread(self, target: Target, sighting: Sighting) -> Sighting:
        return self._judge(sighting.lab, sighting.outcome) if sighting.outcome else sighting

    def contrast(self, target: Target, before: Sighting, after: Sighting) -> Contrast:
        assert before.outcome
        assert after.outcome
        old, new = self._places_in(before.outcome), self._places_in(after.outcome)
        tests = [test for test in self.watched or () if old.get(test) != new.get(test)]
        change = "changed"
        if new.keys() - old.keys():
            change = "introduced"
        elif old.keys() - new.keys():
            change = "fixed"
        return Contrast(change, _described(before.outcome, tests), _described(after.outcome, tests))

    def behaviour(self, sighting: Sighting) -> str:
        if sighting.is_absent:
            return "works"
        if not (sighting.shows and sighting.outcome):
            return super().behaviour(sighting)
        count = len(self._places_in(sighting.outcome))
        return f"fails {counted(count, 'test')}"

    def established(self, target: Target, bad: Lab, good: Lab | None) -> Self:
        """Watch the tests that steadily pass in the good lab and fail in the bad one."""
        assert good, "the tests that matter are those that change"
        suite = self
        for lab in (good, bad):
            progress.say(f"Running the tests on {lab.title}")
            suite = suite.given(target, suite.look(target, lab))
        suite = suite.watching_changes(target, good, bad)
        there = suite.first_runs[good]
        broken = [test for test in suite.watched or () if suite.state_of(there, test) == PASSES]
        if not broken:
            raise Inconclusive(f"No test passes on {good.title} and fails on {bad.title}.")
        suite = replace(suite, target=target, watched=tuple(broken))
        return replace(
            suite, bad=suite._judge(bad, suite.first_runs[bad]), good=suite._judge(good, there)
        )

    @property
    def expected(self) -> str:
        return "the tests pass"

    def _without_the_flaky(self, target: Target, lab: Lab) -> Self:
        """Run the watched tests again, and stop watching those that do not always do the same."""
        if not self.watched:
            return self
        progress.say(f"{lab.title}: running {len(self.watched)} again, in case some are flaky")
        runs = self._repeated(target, lab)
        first = {test: self.state_of(self.first_runs[lab], test) for test in self.watched}
        later = {test: [self.state_of(run, test) for run in runs] for test in self.watched}
        # Steady, but not as at first: it may be the company of other tests, or the fork.
        doubtful = [
            test for test in later if len(set(later[test])) == 1 and first[test] not in later[test]
        ]
        suite = self
        if doubtful and not self.runs_whole:
            runs = [self.run(target, lab, None, fresh=True) for _ in range(_WHOLE_REPEATS)]
            later |= {test: [self.state_of(run, test) for run in runs] for test in doubtful}
            needs_company = any(set(later[test]) == {first[test]} for test in doubtful)
            suite = replace(self, runs_whole=needs_company)
        flaky = {}
        for test, states in later.items():
            if set(states) != {first[test]}:
                failures = sum(map(bool, [first[test], *states]))
                flaky[test] = f"on {lab.title} it failed in {failures} of {1 + len(states)} runs"
        return suite._without(flaky)

    def _repeated(self, target: Target, lab: Lab) -> list[Outcome]:
        runs = [self.run(target, lab, self.watched)]
        deadline = time.monotonic() + _REPEATING_SECONDS
        while len(runs) < (_MOST_REPEATS if time.monotonic() < deadline else _FEWEST_REPEATS):
            runs.append(self.run(target, lab, self.watched))
        return runs

    def _without(self, flaky: Mapping[str, str]) -> Self:
        """Stop watching these tests, and bring the notes up to date."""
        flaky = {**self.flaky, **flaky}
        notes = [f"{test} is flaky, and was left out: {seen}." for test, seen in flaky.items()]
        if self.set_apart:
            notes.append(f"Set apart, as they fail on both ends: {_some(self.set_apart)}.")
        watched = self.watched and tuple(test for test in self.watched if test not in flaky)
        return replace(self, flaky=flaky, watched=watched, notes=tuple(notes))

    def _failing_in(self, run: Outcome) -> tuple[str, ...]:
        return tuple(test for test in run.tests if self.state_of(run, test))

    def _places_in(self, run: Outcome) -> dict[str, str]:
        """Give the place of each watched test that fails."""
        return {test: place for test in self.watched or () if (place := self.state_of(run, test))}

    def _judge(self, lab: Lab, run: Outcome) -> Sighting:
        if not self.watched and not run.verdict.is_decided:
            return Sighting.unknown(lab, run)
        for test in self.watched or ():
            if self.state_of(run, test) is None:
                return replace(Sighting.unknown(lab, outcome_of(run, test)), outcome=run)
        places = self._places_in(run)
        if not places:
            return Sighting(lab, Status.ABSENT, Verdict.CLEAN, outcome=run)
        detail, key = _described(run, list(places)), repr(sorted(places.items()))
        symptom = outcome_of(run, next(iter(places))).symptom
        return Sighting(lab, Status.SHOWS, Verdict.REPRODUCED, detail, key, run, symptom)


def _described(run: Outcome, tests: Sequence[str]) -> str:
    """Name each failure among these tests, once for each place."""
    symptoms: dict[Hashable, Symptom] = {}
    failing: dict[Hashable, list[str]] = {}
    for test in tests:
        if symptom := outcome_of(run, test).symptom:
            symptoms.setdefault(place_of(symptom), symptom)
            failing.setdefault(place_of(symptom), []).append(test)
    failures = []
    for place, symptom in symptoms.items():
        text = f"{place}: {symptom}" if symptom.line else str(symptom)
        names = _some(failing[place])
        failures.append(f"{text} ({names})" if names else text)
    return "; ".join(failures[:_MOST_NAMED]) or f"{_some(tests)} passed"


def _some(tests: Sequence[str]) -> str:
    named = ", ".join(tests[:_MOST_NAMED])
    return f"{named} and {len(tests) - _MOST_NAMED} more" if len(tests) > _MOST_NAMED else named
