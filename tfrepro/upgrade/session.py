"""An upgrade report from start to end: run both ends, search once for all tests, find causes."""

import contextlib
import functools
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from tfrepro import progress
from tfrepro.algorithms.boundaries import Gap, Search, line_of
from tfrepro.bisect.axes import Releases
from tfrepro.bisect.swaps import differences
from tfrepro.corpus import measured, statuses
from tfrepro.corpus.lookup import entries_of
from tfrepro.corpus.matching import KnownBugs, OpsThatRan
from tfrepro.errors import Inconclusive, UsageError
from tfrepro.model import Options, Outcome, Verdict
from tfrepro.question import Settings, new_question
from tfrepro.question.suite import PASSES, SuiteQuestion, outcome_of, tests_in
from tfrepro.targets import Name, Project, resolve_one
from tfrepro.targets.naming import spelled
from tfrepro.trials.commands import WHOLE
from tfrepro.trials.lab import Lab
from tfrepro.upgrade.causes import Causes
from tfrepro.upgrade.findings import Aside, Change, SilentBug, Upgrade
from tfrepro.upgrade.majors import major_changes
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
    new_question(settings)  # refuses bad settings before anything is built
    settings.require_a_change()
    if on not in ("symptom", "time"):
        raise UsageError(f"diff has no --on {on}: `tfrepro bisect` has.")
    project = resolve_one(command, corpus, in_project=True)
    if not isinstance(project, Project):
        raise UsageError(f"{spelled(command)} is no part of a project in the current folder.")
    with contextlib.ExitStack() as labs:
        axis = Releases(functools.cache(lambda each: labs.enter_context(Lab(each, options))))
        ends = axis.find(old), axis.find(new)
        if ends[0] == ends[1]:
            raise UsageError(f"OLD and NEW are both {ends[0]}: give two releases.")
        return _Inquiry(project, axis, *ends).report(settings, corpus)


class _Inquiry:
    def __init__(self, project: Project, axis: Releases, old: Version, new: Version) -> None:
        self._project, self._axis, self._old, self._new = project, axis, old, new
        self._question = SuiteQuestion(Settings())
        self._runs: dict[Version, Outcome] = {}

    def report(self, settings: Settings, corpus: Path | None) -> Upgrade:
        question, old, new = self._question, self._axis.lab(self._old), self._axis.lab(self._new)
        self._run_an_end(self._old)
        self._run_an_end(self._new)
        question.compare(self._project, old, new)
        packages = major_changes(differences(old, new))
        departures = {lab.title: lab.environment.departures for lab in (old, new)}
        tests = [t for t in tests_in(self._runs.values()) if t not in question.flaky]
        passing = [
            t for t in tests if self._state(t, self._old) is self._state(t, self._new) is PASSES
        ]
        slower, unclear = (
            slowdowns(self._project, passing, old, new, settings)
            if settings.is_of_cost
            else ({}, {})
        )
        changes = self._changes()
        changes += [self._slowdown(test, figures) for test, figures in slower.items()]
        undecided = [
            Aside(test=t, reason=f"it is flaky: {seen}") for t, seen in question.flaky.items()
        ]
        undecided += [
            Aside(test=t, reason=f"it may be slower: {seen}") for t, seen in unclear.items()
        ]
        both = [
            t for t in tests if all(self._outcome(t, end).symptom for end in (self._old, self._new))
        ]
        undecided += self._without_a_verdict([test for test in tests if test not in both])
        name = self._project.name
        return Upgrade(
            old=old.title,
            new=new.title,
            command=name,
            changes=[replace(each, test=each.test or name) for each in changes],
            failing_on_both=[self._aside(test, self._outcome(test, self._new)) for test in both],
            undecided=[replace(each, test=each.test or name) for each in undecided],
            unchanged=[test or name for test in passing if test not in slower],
            silent_bugs=list(self._silent_bugs(corpus)),
            packages=packages,
            departures={at: list(map(str, pins)) for at, pins in departures.items() if pins},
            misfits_on=[at for at, pins in departures.items() if any(p.is_a_misfit for p in pins)],
            newest_unchanged=self._furthest_unchanged(tests),
        )

    def _run_an_end(self, version: Version) -> None:
        lab = self._axis.lab(version)
        run = self._question.run(self._project, lab, None, logs_ops=version == self._new)
        self._question.runs[lab] = self._runs[version] = run
        failing = sum(bool(each.symptom) for each in run.tests.values())
        progress.say(f"{version}: {failing} of {len(run.tests)} fail")
        has_a_verdict = (self._question.state_of(run, test) is not None for test in run.tests)
        if not any(has_a_verdict):
            raise Inconclusive(f"On {version} nothing could be judged: {run.summary}")

    def _outcome(self, test: str, version: Version) -> Outcome:
        if version not in self._runs:
            with self._axis.lab(version) as lab:
                self._runs[version] = self._question.visit(self._project, lab)
            watched = self._question.watched or ()
            failing = sum(bool(self._state(each, version)) for each in watched)
            progress.say(f"{version}: {failing} of the {len(watched)} that change fail")
        return outcome_of(self._runs[version], test)

    def _state(self, test: str, version: Version) -> Hashable | None:
        self._outcome(test, version)
        return self._question.state_of(self._runs[version], test)

    def _search(self, test: str) -> Search:
        """Each test starts from all that the others have learned, so no release runs twice."""
        ask = functools.partial(self._state, test)
        search = Search(self._axis.finals, ask, is_built=self._axis.is_built)
        for version in list(self._runs):
            search.probe(version)
        search.narrow_by_lines()
        search.narrow_by_patches()
        return search

    def _changes(self) -> list[Change]:
        for end in (self._old, self._new):
            self._axis.lab(end).close()
        searches: dict[str, Search] = {}
        while stale := [
            test
            for test in self._question.watched or ()
            if test not in searches or searches[test].seen.keys() != self._runs.keys()
        ]:
            searches |= {test: self._search(test) for test in stale}
        at: dict[tuple[Version, Version], list[Change]] = defaultdict(list)
        for test, search in searches.items():
            for gap in search.gaps():
                before, after = (gap.before, gap.after)[:: 1 if self._old < self._new else -1]
                at[before, after].append(self._change(test, before, after, gap.within(search.seen)))
        causes, found = Causes(self._project, self._question), []
        for before, after in sorted(at, reverse=self._new < self._old):
            with self._axis.lab(before) as one, self._axis.lab(after) as other:
                found += causes.blame(one, other, at[before, after])
        return causes.with_ways_out(found, self._axis.lab(self._new))

    def _change(self, test: str, before: Version, after: Version, between: list[Version]) -> Change:
        earlier, later = (self._outcome(test, side).symptom for side in (before, after))
        symptom = later or earlier
        assert symptom, "the two sides differ"
        kind = "changed"
        if self._state(test, self._old) is PASSES:
            was_cut_off = test not in self._runs[after].tests and test in self._runs[before].tests
            stops_sooner = later and (not earlier or was_cut_off or later.precedes(earlier))
            kind = "introduced" if stops_sooner else "changed" if later else "fixed"
        elif self._state(test, self._new) is PASSES and not later:
            kind = "fixed"
        return Change(
            test=test,
            change=kind,
            before=str(before),
            after=str(after),
            symptom=str(symptom),
            file=symptom.file or None,
            line=symptom.line,
            untestable=list(map(str, between)),
        )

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

    def _aside(self, test: str, outcome: Outcome, prefix: str = "") -> Aside:
        symptom = outcome.symptom
        return Aside(
            test=test or self._project.name,
            reason=prefix + outcome.summary,
            file=(symptom and symptom.file) or None,
            line=symptom.line if symptom else None,
        )

    def _without_a_verdict(self, tests: list[str]) -> Iterator[Aside]:
        for test in tests:
            states = {end: self._state(test, end) for end in (self._old, self._new)}
            if silent := [end for end, state in states.items() if state is None]:
                failing = "".join(f"it fails on {end}, and " for end in states if states[end])
                where = f"{failing}on {' and '.join(map(str, silent))}: "
                yield self._aside(test, self._outcome(test, silent[-1]), where)

    def _silent_bugs(self, corpus: Path | None) -> Iterator[SilentBug]:
        code = self._project.command.source
        words = re.findall(r"\w+", " ".join(each.text for each in (code, *code.local_sources)))
        ran = OpsThatRan(self._project.runner.ops | {f"{word}()" for word in words})
        cases = {entry.id: entry for entry in KnownBugs(entries_of(corpus)).matching(ran)}
        results = [
            result for entry in cases.values() for result in measured.measured_results(entry.case)
        ]
        for change in statuses.diff(str(self._old), str(self._new), results):
            if change.change in ("introduced", "appears"):
                case = cases[change.case]
                ops = ran.silent_in(case)
                yield SilentBug(case=case.id, title=case.title, url=case.url, ops=ops)

    def _furthest_unchanged(self, tests: list[str]) -> str | None:
        """The search ran only the tests that change, so its answer is checked with all."""
        passed = [test for test in tests if self._state(test, self._old) is PASSES]
        if not passed:
            is_mended = any(self._state(test, self._new) is PASSES for test in tests)
            return str(self._new) if is_mended else None
        if not self._stopped(self._runs[self._new], passed):
            return str(self._new)
        watched = [test for test in passed if test in (self._question.watched or ())]
        way = Gap(*sorted([self._old, self._new]))
        last_of_lines = {line_of(each): each for each in way.within(self._axis.finals)}
        candidates = sorted(
            {*way.within(self._runs), *last_of_lines.values()}, reverse=self._old < self._new
        )
        is_broken = bool(self._stopped(self._runs[self._new], watched))
        for version in candidates:
            if version in self._runs:  # those that were not run go with the last that was
                is_broken = bool(self._stopped(self._runs[version], watched))
            if not is_broken and self._passes_whole(version, passed):
                return str(version)
        return str(self._old)

    def _passes_whole(self, version: Version, tests: list[str]) -> bool:
        progress.say(f"{version}: running everything, to see whether the project can move there")
        with self._axis.lab(version) as lab:
            stopped = self._stopped(self._question.run(self._project, lab, None, fresh=True), tests)
            # Once more, since these were never checked for flakiness.
            return not stopped or not self._stopped(
                self._question.run(self._project, lab, stopped), stopped
            )

    @staticmethod
    def _stopped(run: Outcome, tests: list[str]) -> list[str]:
        """Those that fail or do not get to run. One that skips itself does neither."""
        outcomes = {test: outcome_of(run, test) for test in tests}
        never_began = WHOLE in run.tests and run.verdict != Verdict.CLEAN
        return [
            test
            for test, each in outcomes.items()
            if never_began or each.symptom or each.verdict == Verdict.INCONCLUSIVE
        ]
