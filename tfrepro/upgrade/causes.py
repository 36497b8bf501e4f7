"""Finds the package behind each change, and a way out of it. Each answer comes from a run."""

import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from packaging.utils import canonicalize_name
from packaging.version import Version

from tfrepro import progress
from tfrepro.bugs import Sighting
from tfrepro.bugs.suite import PASSES, outcome_of
from tfrepro.experiments import Blame, Intervention, blame
from tfrepro.experiments.packages import Differences, differences, packages_named_by
from tfrepro.experiments.switches import LEGACY_KERAS, WITHOUT_ONEDNN
from tfrepro.model import Verdict
from tfrepro.upgrade.findings import Change
from tfrepro.upgrade.majors import major_of
from tfrepro.upgrade.runs import FreshRuns, OneTest, ReleaseRuns

_OF_THE_TEST_RUNNER = {"pytest", "exceptiongroup", "tomli"}


class Causes:
    """Blames the changes at one boundary after another, and remembers what cured them there."""

    def __init__(self, runs: ReleaseRuns) -> None:
        self._runs, self._project, self._labs = runs, runs.project, runs.axis.labs
        self._cures: dict[tuple[str, str], Intervention] = {}  # by test and release that broke it
        self._say = functools.cache(progress.say)  # many tests share each try

    def blame(self, before: Version, after: Version, changes: Sequence[Change]) -> list[Change]:
        """Name the package whose version alone moves each test across the boundary.

        It is TensorFlow if the versions of all suspects were seen to make no difference.
        """
        labs = {version: self._runs.axis.lab(version) for version in (before, after)}
        shared = FreshRuns(self._runs.suite, self._project, [change.test for change in changes])
        blamed = []
        for change in changes:
            bug = OneTest(runs=shared, test=change.test)
            sides = [bug.seen_in(lab, self._runs.on(version)) for version, lab in labs.items()]
            blamed.append(self._blamed(change, bug, *sides))
        return blamed

    def with_ways_out(self, changes: Sequence[Change], new: Version) -> list[Change]:
        """Try on the new release what cured each break where it began, alone and together."""
        cures: dict[str, list[Intervention]] = defaultdict(list)
        for change in changes:
            if cure := self._likely_cure(change, new):
                cures[change.test].append(cure)
        found = self._passing(new, {test: Intervention.of_all(cures[test]) for test in cures})
        # One break may hide another, which other tests have shown.
        everything = Intervention.of_all(cure for test in cures for cure in cures[test])
        unsolved = [
            test
            for test in cures
            if test not in found and everything != Intervention.of_all(cures[test])
        ]
        found |= self._passing(new, dict.fromkeys(unsolved, everything))
        return [replace(change, way_out=self._way_out(change, found)) for change in changes]

    def _blamed(self, change: Change, bug: OneTest, before: Sighting, after: Sighting) -> Change:
        changed = differences(before.lab, after.lab)
        symptoms = [side.symptom for side in (after, before) if side.symptom]
        named = [name for symptom in symptoms for name in packages_named_by(symptom)]
        suspects = self._suspects(named, changed, before, after)

        def attempt(host: Sighting, other: Sighting, groups: list[list[Intervention]]) -> Blame:
            return blame(bug, self._project, self._labs, host, other, groups, say=self._say)

        found = attempt(after, before, _groups(suspects, named, changed))
        cleared, cause = found.cleared, found.cause
        if cause is None:  # a package that is new can only be added to the release before
            added = [name for name in suspects if changed[name][0] is None]
            pins = [[Intervention.pinning(name, str(changed[name][1]))] for name in added]
            found = attempt(before, after, pins)
            cleared, cause = cleared | found.cleared, found.cause
        if cause is None:
            open_suspects = [name for name in suspects if name not in cleared]
            if open_suspects:
                return replace(change, suspects=["tensorflow", *open_suspects])
            return replace(change, package="tensorflow", versions=(change.before, change.after))
        if cause.host is after.lab:
            self._cures[change.test, change.after] = cause.intervention
        names = ["keras" if part is LEGACY_KERAS else part.name for part in cause.parts]
        if len(names) > 1:
            return replace(change, suspects=names)
        return replace(change, package=names[0], versions=changed[names[0]])

    def _suspects(
        self, named: list[str], changed: Differences, before: Sighting, after: Sighting
    ) -> list[str]:
        """List the packages that differ and may bear on a test, the likeliest first."""
        imported = (name for file in self._project.command.tree.code for name in file.packages)
        used = {*map(canonicalize_name, imported), *after.lab.environment.added}
        used = used.union(before.lab.environment.added) - _OF_THE_TEST_RUNNER
        names = [*named, "keras", "numpy"]
        names += [name for name, versions in changed.items() if name in used and all(versions)]
        # Another Python means another gigabyte, and cannot explain what TensorFlow itself refuses.
        if "tensorflow" not in named:
            names.append("python")
        return [name for name in dict.fromkeys(names) if name in changed]

    def _likely_cure(self, change: Change, new: Version) -> Intervention | None:
        if change.change != "introduced":
            return None
        symptom = self._runs.outcome(change.test, new).symptom
        if change.package == "tensorflow" and symptom and symptom.is_own_check:
            return WITHOUT_ONEDNN  # which often changes the last digits
        return self._cures.get((change.test, change.after))

    def _passing(self, new: Version, cures: Mapping[str, Intervention]) -> dict[str, str]:
        """Give the way out of each test that its cure mends, with what else that breaks."""
        suite, found = self._runs.suite, {}
        sound = [
            test
            for test, outcome in self._runs.on(new).tests.items()
            if outcome.verdict == Verdict.CLEAN and test not in suite.flaky
        ]
        for cure in dict.fromkeys(cures.values()):
            progress.say(f"Trying {new} with {cure}, on all tests")
            lab = cure.applied_to(self._runs.axis.lab(new), self._labs)
            tests = [test for test in cures if cures[test] == cure]
            until_harm = replace(self._project, until_one_fails_of=sound)
            run = FreshRuns(suite, until_harm, [*tests, *sound]).of(lab)
            harmed = next((test for test in sound if outcome_of(run, test).symptom), None)
            if harmed and not run.tests.keys() >= set(tests):
                run = FreshRuns(suite, self._project, tests).of(lab)
            harm = f", but then {harmed} fails" if harmed else ""
            for test in tests:
                if suite.state_of(run, test) == PASSES:
                    found[test] = f"passes with {cure}{harm}"
        return found

    def _way_out(self, change: Change, on_the_new: Mapping[str, str]) -> str | None:
        if change.change != "introduced":
            return None
        if change.test in on_the_new:
            return on_the_new[change.test]
        cure = self._cures.get((change.test, change.after))
        if cure and self._runs.state(change.test, Version(change.before)) == PASSES:
            return f"passes with {cure} on {change.after}"
        return None


def _groups(
    suspects: list[str], named: list[str], changed: Differences
) -> list[list[Intervention]]:
    """Order the swaps: each package that a symptom names, the rest together, and then Python."""
    swaps = {name: _swap(name, *changed[name]) for name in suspects if changed[name][0]}
    groups = [[swaps.pop(name)] for name in dict.fromkeys(named) if name in swaps]
    python = swaps.pop("python", None)
    groups.append(list(swaps.values()))
    if python:
        groups.append([python])
    if [major_of("keras", version) for version in changed.get("keras", ())] == ["2", "3"]:
        # It has no effect on `import keras`, so Keras's own version is still tried.
        first = next(index for index, group in enumerate(groups) if "keras" in _names(group))
        groups.insert(first, [LEGACY_KERAS])
    return groups


def _names(group: list[Intervention]) -> list[str]:
    return [intervention.name for intervention in group]


def _swap(package: str, old: str | None, new: str | None) -> Intervention:
    """Give the release after a change the old version, or else the one before it the new."""
    back = Intervention.pinning(package, str(old))
    if package == "numpy" and (major_of(package, old), major_of(package, new)) == ("1", "2"):
        back = Intervention(package, packages=("numpy<2",))
    return replace(back, reverse=Intervention.pinning(package, new) if new else None)
