"""The runs of a project's tests. All tests share each run, so no setup runs twice."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from packaging.version import Version

from tfrepro import progress
from tfrepro.bugs import Bug, Sighting, Status
from tfrepro.bugs.suite import PASSES, Suite, outcome_of
from tfrepro.errors import Inconclusive, TfreproError
from tfrepro.experiments.axes import Releases
from tfrepro.experiments.evidence import start_soon
from tfrepro.model import Outcome
from tfrepro.targets import Project, Target
from tfrepro.trials.commands import WHOLE, summed_up
from tfrepro.trials.lab import Lab


class ReleaseRuns:
    """One run on each release: of all tests at the two ends, and elsewhere of the watched."""

    def __init__(self, project: Project, axis: Releases) -> None:
        self.project, self.axis, self.suite = project, axis, Suite()
        self.runs: dict[Version, Outcome] = {}

    def run_the_ends(self, old: Version, new: Version) -> None:
        """Run all tests on both, and watch those that steadily differ."""
        for version in (old, new):
            start_soon(self.project, self.axis.lab(version))
        for version in (old, new):
            run = self._run(version, replace(self.project, logs_ops=version == new))
            failing = sum(bool(outcome.symptom) for outcome in run.tests.values())
            progress.say(f"{version}: {failing} of {len(run.tests)} fail")
            if all(self.suite.state_of(run, test) is None for test in run.tests):
                raise Inconclusive(f"On {version} nothing could be judged: {run.summary}")
        labs = self.axis.lab(old), self.axis.lab(new)
        self.suite = self.suite.watching_changes(self.project, *labs)

    def on(self, version: Version) -> Outcome:
        if version not in self.runs:
            run, watched = self._run(version, self.project), self.suite.watched or ()
            failing = sum(bool(self.suite.state_of(run, test)) for test in watched)
            progress.say(f"{version}: {failing} of the {len(watched)} that change fail")
        return self.runs[version]

    def outcome(self, test: str, version: Version) -> Outcome:
        return outcome_of(self.on(version), test)

    def state(self, test: str, version: Version) -> str | None:
        """Give `PASSES`, the place of the test's failure, or None if the run does not tell."""
        run = self.on(version)
        return self.suite.state_of(run, test)

    def _run(self, version: Version, project: Project) -> Outcome:
        sighting = self.suite.look(project, self.axis.lab(version))
        self.suite = self.suite.given(project, sighting)
        assert sighting.outcome
        self.runs[version] = sighting.outcome
        return sighting.outcome


@dataclass(frozen=True)
class FreshRuns:
    """One run of some tests in each lab that is asked about, in a new process."""

    suite: Suite
    project: Project
    tests: Sequence[str]
    runs: dict[Lab, Outcome] = field(default_factory=dict)

    def of(self, lab: Lab) -> Outcome:
        if lab not in self.runs:
            try:
                self.runs[lab] = self.suite.run(self.project, lab, self.tests, fresh=True)
            except TfreproError as error:  # it cannot be installed, or TensorFlow does not import
                self.runs[lab] = summed_up({WHOLE: Outcome.of_error(error)})
        return self.runs[lab]


@dataclass(frozen=True, kw_only=True, eq=False)
class OneTest(Bug):
    """The failure of one test, which is looked up in the runs that it shares with others."""

    runs: FreshRuns
    test: str

    def look(self, target: Target, lab: Lab, *, fresh: bool = False) -> Sighting:
        return replace(self.seen_in(lab, self.runs.of(lab)), is_fresh=True)

    def seen_in(self, lab: Lab, run: Outcome) -> Sighting:
        state, outcome = self.runs.suite.state_of(run, self.test), outcome_of(run, self.test)
        if state is None:
            return Sighting.unknown(lab, outcome)
        status = Status.ABSENT if state == PASSES else Status.SHOWS
        return Sighting(
            lab, status, outcome.verdict, outcome.summary, state, symptom=outcome.symptom
        )

    def established(self, target: Target, bad: Lab, good: Lab | None) -> Self:
        there = self.look(target, good) if good else None
        return replace(self, bad=self.look(target, bad), good=there)

    @property
    def expected(self) -> str:
        return f"{self.test} passes"
