"""Which tests of a project fail, and where? One run on a release answers for all of them."""

import time
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from tfrepro import progress
from tfrepro.errors import Inconclusive, ToolError
from tfrepro.model import Outcome, Symptom, Verdict
from tfrepro.question.base import Answer, Settings
from tfrepro.question.symptom import SymptomQuestion
from tfrepro.targets import Project, Target
from tfrepro.trials.commands import AFTERWARDS, holds
from tfrepro.trials.lab import Lab

PASSES = False

# A test that changes is run again on both ends, this often at least and at most, and in between for
# these seconds. One that is a coin's toss then passes for steady with a chance of under 1%.
_FEWEST_REPEATS, _MOST_REPEATS, _REPEATING_SECONDS = 3, 10, 4.0
_WHOLE_REPEATS = 2
_MOST_NAMED = 5
# Each release is given the same of these. If a test that passed on one misses them on another,
# that release is the cause, as when it no longer brings a package along.
_SAME_FOR_ALL = ("package", "python", "variable", "argument", "input", "program")


def outcome_of(run: Outcome, test: str) -> Outcome:
    """A test that was never collected shares the fate of its file, or of the whole run."""
    if test in run.tests:
        return run.tests[test]
    holders = [name for name in run.tests if holds(name, test)]
    if holders:
        return run.tests[max(holders, key=len)]
    if test == AFTERWARDS or any(holds(test, name) for name in run.tests):
        return Outcome(Verdict.CLEAN)
    return Outcome(Verdict.UNTESTABLE, reason="there is no such test on this release")


def tests_in(runs: Iterable[Outcome]) -> list[str]:
    """All that any run names, without the files whose tests another run got to."""
    names = dict.fromkeys(name for run in runs for name in run.tests)
    outer = [name for name in names if "::test" not in name]
    hollow = {name for name in outer if any(holds(name, t) for t in names if t != name)}
    return [name for name in names if name not in hollow]


def place_of(symptom: Symptom) -> Hashable:
    return (symptom.file, symptom.line) if symptom.line else symptom.name


class SuiteQuestion(SymptomQuestion):
    """A state is the set of the watched tests that fail, each with its place.

    Until `compare` has picked those that differ between two ends, the watched tests are those that
    fail in the first lab.
    """

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.runs: dict[Lab, Outcome] = {}
        self.watched: list[str] | None = None
        self.flaky: dict[str, str] = {}  # with what was seen
        self._passed_somewhere: set[str] = set()
        self._runs_whole = False  # since some test depends on those before it, or on a new process
        self._set_apart: list[str] = []

    def state_of(self, run: Outcome, test: str) -> Hashable | None:
        """`PASSES`, the place of its failure, or None if the run does not tell."""
        outcome = outcome_of(run, test)
        if outcome.verdict == Verdict.CLEAN:
            return PASSES
        symptom = outcome.symptom
        passed = (each == test or holds(test, each) for each in self._passed_somewhere)
        is_lost = symptom and symptom.missing in _SAME_FOR_ALL and any(passed)
        if symptom and (outcome.verdict.is_decided or is_lost):
            return place_of(symptom)
        return None

    def run(self, project: Project, lab: Lab, tests: Sequence[str] | None, **how: Any) -> Outcome:
        """Run these tests, or all."""
        if self._runs_whole or AFTERWARDS in (tests or ()):
            tests, how = None, how | {"fresh": True}
        fresh = how.pop("fresh", False)
        chosen = replace(project.narrowed(tests), **how)
        run = chosen.run(lab, expect=self.settings.expect, fresh=fresh)
        if run.verdict == Verdict.ERROR:
            raise ToolError(f"On {lab.title}: {run.reason}")
        self._passed_somewhere |= {n for n, o in run.tests.items() if o.verdict == Verdict.CLEAN}
        return run

    def visit(self, project: Project, lab: Lab) -> Outcome:
        """Run the watched tests there, unless that was done."""
        if lab not in self.runs:
            self.runs[lab] = self.run(project, lab, self.watched)
        return self.runs[lab]

    def compare(self, project: Project, one: Lab, other: Lab) -> None:
        """Watch the tests that steadily differ between two labs, where all have been run."""
        ends = self.runs[one], self.runs[other]
        states = {test: [self.state_of(run, test) for run in ends] for test in tests_in(ends)}
        self.watched = [t for t, (a, b) in states.items() if None not in (a, b) and a != b]
        self._set_apart = [test for test, (a, b) in states.items() if a and a == b]
        for lab in (other, one):
            self._weed_out_the_flaky(project, lab)

    def _weed_out_the_flaky(self, project: Project, lab: Lab) -> None:
        seen: dict[str, list[Hashable]] = {test: [] for test in self.watched or ()}
        if not seen:
            return
        progress.say(f"{lab.title}: running {len(seen)} again, in case some are flaky")
        deadline = None
        for repeat in range(_MOST_REPEATS):
            if repeat >= _FEWEST_REPEATS and time.monotonic() > (deadline or 0):
                break
            run = self.run(project, lab, list(seen))
            deadline = deadline or time.monotonic() + _REPEATING_SECONDS
            for test, states in seen.items():
                states.append(self.state_of(run, test))
        first = {test: self.state_of(self.runs[lab], test) for test in seen}
        # Steady, but not as at first: it may be the company of other tests, or the fork.
        doubtful = [
            t for t, states in seen.items() if len({*states}) == 1 and first[t] not in states
        ]
        if doubtful and not self._runs_whole:
            wholes = [self.run(project, lab, None, fresh=True) for _ in range(_WHOLE_REPEATS)]
            seen |= {test: [self.state_of(run, test) for run in wholes] for test in doubtful}
            self._runs_whole = any({*seen[test]} == {first[test]} for test in doubtful)
        for test, states in seen.items():
            if {*states} != {first[test]}:
                failures = sum(map(bool, [first[test], *states]))
                self._drop(
                    test, f"on {lab.title} it failed in {failures} of {1 + len(states)} runs"
                )

    def _drop(self, test: str, seen: str) -> None:
        self.flaky[test] = seen
        self.watched = [each for each in self.watched or () if each != test]

    def recheck(self, project: Project, lab: Lab) -> None:
        """Run the watched tests in a new process, and stop watching those that then differ."""
        run = self.run(project, lab, self.watched, fresh=True)
        for test in self.watched or ():
            if self.state_of(run, test) != self.state_of(self.runs[lab], test):
                self._drop(test, f"on {lab.title} it behaved otherwise in a second run")

    def ask(self, target: Target, lab: Lab, *, is_bad_end: bool = False) -> Answer:
        assert isinstance(target, Project)
        if lab not in self.runs:
            tests = self.watched if len(self.runs) > 1 else None  # both ends are run whole
            self.runs[lab] = self.run(target, lab, tests)
        run = self.runs[lab]
        if self.watched is None and (failing := [t for t in run.tests if self.state_of(run, t)]):
            self.watched = failing
        self.answers[lab] = self._answer(run)
        return self.answers[lab]

    def compare_ends(self, target: Target, good: Lab, bad: Lab) -> None:
        assert isinstance(target, Project)
        if not self.runs.keys() >= {good, bad}:  # an end could not be built
            return
        self.compare(target, good, bad)
        self._answer_anew()
        if not self.watched and self.notes:
            raise Inconclusive(" ".join(["No boundary: no test changes.", *self.notes]))

    def confirm_change(self, target: Target, one: Lab, other: Lab) -> None:
        assert isinstance(target, Project)
        for lab in (one, other):
            self.recheck(target, lab)
        self._answer_anew()

    def _answer_anew(self) -> None:
        self.answers |= {lab: self._answer(run) for lab, run in self.runs.items()}

    def _answer(self, run: Outcome) -> Answer:
        states = {test: self.state_of(run, test) for test in self.watched or ()}
        if not states and not run.verdict.is_decided:
            return Answer.none(run)
        if silent := next((test for test, state in states.items() if state is None), None):
            return Answer.none(outcome_of(run, silent))
        if None in states.values():
            return Answer.none(run)
        failing = frozenset((test, state) for test, state in states.items() if state)
        if not failing:
            return Answer(False, Verdict.CLEAN)
        tests = [test for test, state in states.items() if state]
        return Answer(failing, Verdict.REPRODUCED, _described(run, tests))

    def change(self, before: Hashable, after: Hashable) -> str:
        old, new = (set(_places(state)) for state in (before, after))
        return "introduced" if new - old else "fixed" if old - new else "changed"

    def contrast(self, one: Lab, other: Lab) -> tuple[str, str]:
        old, new = (_places(self.answers[lab].state) for lab in (one, other))
        tests = [test for test in self.watched or () if old.get(test) != new.get(test)]
        return _described(self.runs[one], tests), _described(self.runs[other], tests)

    @property
    def notes(self) -> list[str]:
        notes = [f"{test} is flaky, and was left out: {seen}." for test, seen in self.flaky.items()]
        if self._set_apart:
            notes.append(f"Set apart, as they fail on both ends: {_some(self._set_apart)}.")
        return notes


def _places(state: Hashable) -> Mapping[str, Hashable]:
    return dict(state) if isinstance(state, frozenset) else {}


def _described(run: Outcome, tests: Sequence[str]) -> str:
    """Each failure among these tests, once for each place."""
    alike: dict[str, list[str]] = {}
    first: dict[Hashable, str] = {}
    for test in tests:
        if symptom := outcome_of(run, test).symptom:
            where = f"{symptom.file}:{symptom.line}: " * bool(symptom.line)
            text = first.setdefault(place_of(symptom), f"{where}{symptom}")
            alike.setdefault(text, []).append(test)
    failures = [f"{text} ({_some(names)})".removesuffix(" ()") for text, names in alike.items()]
    return "; ".join(failures[:_MOST_NAMED]) or f"{_some(tests)} passed"


def _some(tests: Sequence[str]) -> str:
    more = f" and {len(tests) - _MOST_NAMED} more" * (len(tests) > _MOST_NAMED)
    return ", ".join(tests[:_MOST_NAMED]) + more
