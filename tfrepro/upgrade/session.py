"""`tfrepro diff` with a command: run both ends, search once for all tests, and find causes."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from tfrepro import progress
from tfrepro.algorithms.boundaries import Gap, Search, line_of
from tfrepro.bugs import Settings
from tfrepro.bugs.suite import PASSES, outcome_of, tests_in
from tfrepro.corpus import measured, statuses
from tfrepro.corpus.lookup import entries_of
from tfrepro.corpus.matching import KnownBugs, OpsThatRan
from tfrepro.errors import UsageError
from tfrepro.experiments.axes import Releases
from tfrepro.experiments.packages import differences
from tfrepro.model import Options, Outcome, Verdict
from tfrepro.targets import Name, Project, resolve_one, spelled
from tfrepro.trials.commands import WHOLE
from tfrepro.trials.pool import Labs
from tfrepro.upgrade.causes import Causes
from tfrepro.upgrade.findings import Change, SetApart, SilentBug, Upgrade
from tfrepro.upgrade.majors import major_changes
from tfrepro.upgrade.runs import ReleaseRuns
from tfrepro.upgrade.slowdowns import slowdowns


def upgrade(
    old: str,
    new: str,
    command: Name,
    *,
    on: str = "symptom",
    factor: float = 1.5,
    patience: float = Settings.patience,
    options: Options | None = None,
    corpus: Path | None = None,
) -> Upgrade:
    """Say what moving to another release does to a command, as `tfrepro diff ... --` does."""
    settings = Settings(on, factor=factor, patience=patience)
    settings.check()
    settings.require_a_change()
    if on not in ("symptom", "time"):
        raise UsageError(f"diff has no --on {on}: `tfrepro bisect` has.")
    project = resolve_one(command, corpus, in_project=True)
    if not isinstance(project, Project):
        raise UsageError(f"{spelled(command)} is no part of a project in the current folder.")
    with Labs(options) as labs:
        axis = Releases(labs)
        ends = axis.find(old), axis.find(new)
        if ends[0] == ends[1]:
            raise UsageError(f"OLD and NEW are both {ends[0]}: give two releases.")
        return _Move(ReleaseRuns(project, axis), *ends).report(settings, corpus)


class _Move:
    """A project's way from one release to another, which may be older."""

    def __init__(self, runs: ReleaseRuns, old: Version, new: Version) -> None:
        self._runs, self._old, self._new = runs, old, new
        self._project, self._axis = runs.project, runs.axis

    def report(self, settings: Settings, corpus: Path | None) -> Upgrade:
        runs, name = self._runs, self._project.name
        runs.run_the_ends(self._old, self._new)
        old, new = self._axis.lab(self._old), self._axis.lab(self._new)
        departures = {lab.title: lab.environment.departures for lab in (old, new)}
        packages = major_changes(differences(old, new))
        tests = [test for test in tests_in(runs.runs.values()) if test not in runs.suite.flaky]
        passing = [test for test in tests if self._states_at_the_ends(test) == [PASSES, PASSES]]
        failing = [test for test in tests if self._fails_on_both(test)]
        slower: dict[str, str] = {}
        unclear: dict[str, str] = {}
        if settings.is_of_cost:
            slower, unclear = slowdowns(self._project, passing, old, new, settings)
        changes = self._changes()
        changes += [self._slowdown(test, figures) for test, figures in slower.items()]
        reasons = {test: f"it is flaky: {seen}" for test, seen in runs.suite.flaky.items()}
        reasons |= {test: f"it may be slower: {seen}" for test, seen in unclear.items()}
        undecided = [SetApart(test=test or name, reason=reasons[test]) for test in reasons]
        undecided += self._without_a_verdict([test for test in tests if test not in failing])
        return Upgrade(
            old=old.title,
            new=new.title,
            command=name,
            changes=[replace(change, test=change.test or name) for change in changes],
            failing_on_both=[self._set_apart(test, self._new) for test in failing],
            undecided=undecided,
            unchanged=[test or name for test in passing if test not in slower],
            silent_bugs=list(self._silent_bugs(corpus)),
            packages=packages,
            departures={at: list(map(str, pins)) for at, pins in departures.items() if pins},
            misfits_on=[at for at in departures if any(pin.is_a_misfit for pin in departures[at])],
            newest_unchanged=self._furthest_unchanged(tests),
        )

    def _states_at_the_ends(self, test: str) -> list[str | None]:
        return [self._runs.state(test, end) for end in (self._old, self._new)]

    def _fails_on_both(self, test: str) -> bool:
        return all(self._runs.outcome(test, end).symptom for end in (self._old, self._new))

    def _changes(self) -> list[Change]:
        """Find where each watched test changes, what is to blame, and a way out."""
        is_forward = self._old < self._new
        at: dict[tuple[Version, Version], list[Change]] = defaultdict(list)
        for test, search in self._searches().items():
            for gap in search.gaps():
                before, after = (gap.before, gap.after) if is_forward else (gap.after, gap.before)
                at[before, after].append(self._change(test, before, after, gap.within(search.seen)))
        causes, found = Causes(self._runs), []
        for before, after in sorted(at, reverse=not is_forward):
            found += causes.blame(before, after, at[before, after])
        return causes.with_ways_out(found, self._new)

    def _searches(self) -> dict[str, Search]:
        """Search for each test, and again if the others have run a release that it has not seen."""
        searches: dict[str, Search] = {}

        def is_stale(test: str) -> bool:
            return test not in searches or searches[test].seen.keys() != self._runs.runs.keys()

        while stale := list(filter(is_stale, self._runs.suite.watched or ())):
            for test in stale:
                ask = functools.partial(self._runs.state, test)
                searches[test] = search = Search(
                    self._axis.finals, ask, is_built=self._axis.is_built
                )
                search.probe_all(list(self._runs.runs))
                search.narrow_by_lines()
                search.narrow_by_patches()
        return searches

    def _change(self, test: str, before: Version, after: Version, between: list[Version]) -> Change:
        symptom = (
            self._runs.outcome(test, after).symptom or self._runs.outcome(test, before).symptom
        )
        assert symptom, "the two sides differ"
        return Change(
            test=test,
            change=self._kind_of_change(test, before, after),
            before=str(before),
            after=str(after),
            symptom=str(symptom),
            file=symptom.file or None,
            line=symptom.line,
            untestable=list(map(str, between)),
        )

    def _kind_of_change(self, test: str, before: Version, after: Version) -> str:
        """Judge a change for this project: only a test that passed at first can be broken."""
        runs = self._runs
        earlier, later = runs.outcome(test, before).symptom, runs.outcome(test, after).symptom
        at_first, at_last = self._states_at_the_ends(test)
        if later is None:
            return "fixed" if PASSES in (at_first, at_last) else "changed"
        was_cut_off = test not in runs.on(after).tests and test in runs.on(before).tests
        stops_sooner = earlier is None or was_cut_off or later.precedes(earlier)
        return "introduced" if at_first == PASSES and stops_sooner else "changed"

    def _slowdown(self, test: str, figures: str) -> Change:
        return Change(
            test=test,
            change="introduced",
            before=str(self._old),
            after=str(self._new),
            symptom=f"TooSlow: {figures}",
            file=test.partition("::")[0] or None,
            is_slowdown=True,
        )

    def _set_apart(self, test: str, version: Version, prefix: str = "") -> SetApart:
        outcome = self._runs.outcome(test, version)
        symptom = outcome.symptom
        return SetApart(
            test=test or self._project.name,
            reason=prefix + outcome.summary,
            file=(symptom and symptom.file) or None,
            line=symptom.line if symptom else None,
        )

    def _without_a_verdict(self, tests: list[str]) -> Iterator[SetApart]:
        for test in tests:
            states = {end: self._runs.state(test, end) for end in (self._old, self._new)}
            if silent := [end for end, state in states.items() if state is None]:
                failing = "".join(f"it fails on {end}, and " for end in states if states[end])
                where = f"{failing}on {' and '.join(map(str, silent))}: "
                yield self._set_apart(test, silent[-1], where)

    def _silent_bugs(self, corpus: Path | None) -> Iterator[SilentBug]:
        """Give the known wrong results that the new release brings, in ops that the project ran."""
        code = self._project.source
        words = re.findall(r"\w+", " ".join(file.text for file in (code, *code.local_sources)))
        ran = OpsThatRan(self._project.runner.ops | {f"{word}()" for word in words})
        entries = {entry.id: entry for entry in KnownBugs(entries_of(corpus)).matching(ran)}
        results = []
        for entry in entries.values():
            results += measured.measured_results(entry.case)
        verdicts = statuses.verdicts_by_case(results)
        for change in statuses.diff(str(self._old), str(self._new), verdicts):
            if change.change in ("introduced", "appears"):
                entry = entries[change.case]
                ops = ran.silent_in(entry)
                yield SilentBug(case=entry.id, title=entry.title, url=entry.url, ops=ops)

    def _furthest_unchanged(self, tests: list[str]) -> str | None:
        """Find the furthest release on the way on which all passes that did at first."""
        runs = self._runs
        passed = [test for test in tests if runs.state(test, self._old) == PASSES]
        if not passed:
            is_mended = any(runs.state(test, self._new) == PASSES for test in tests)
            return str(self._new) if is_mended else None
        if not _stopped(runs.on(self._new), passed):
            return str(self._new)
        watched = [test for test in passed if test in (runs.suite.watched or ())]
        way = Gap(*sorted([self._old, self._new]))
        last_of_lines = {line_of(version): version for version in way.within(self._axis.finals)}
        candidates = {*way.within(runs.runs), *last_of_lines.values()}
        is_broken = bool(_stopped(runs.on(self._new), watched))
        for version in sorted(candidates, reverse=self._old < self._new):
            if version in runs.runs:  # those that were not run go with the last that was
                is_broken = bool(_stopped(runs.on(version), watched))
            # The search ran only the tests that change, so its answer is checked with all.
            if not is_broken and self._passes_whole(version, passed):
                return str(version)
        return str(self._old)

    def _passes_whole(self, version: Version, tests: list[str]) -> bool:
        progress.say(f"{version}: running everything, to see whether the project can move there")
        run = functools.partial(self._runs.suite.run, self._project, self._axis.lab(version))
        stopped = _stopped(run(None, fresh=True), tests)
        # Once more, since these were never checked for flakiness.
        return not stopped or not _stopped(run(stopped), stopped)


def _stopped(run: Outcome, tests: Sequence[str]) -> list[str]:
    """List the tests that fail or do not get to run. One that skips itself does neither."""
    if WHOLE in run.tests and run.verdict != Verdict.CLEAN:
        return list(tests)
    outcomes = {test: outcome_of(run, test) for test in tests}
    return [
        test
        for test, outcome in outcomes.items()
        if outcome.symptom or outcome.verdict == Verdict.INCONCLUSIVE
    ]
