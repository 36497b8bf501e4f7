"""Finds the package behind a change, and a way out of it. Each answer comes from a run."""

import itertools
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from packaging.utils import canonicalize_name

from tfrepro import progress
from tfrepro.bisect.swaps import altered, differences, distribution_of
from tfrepro.errors import TfreproError
from tfrepro.model import Outcome, Symptom, Verdict
from tfrepro.question.suite import PASSES, SuiteQuestion, outcome_of
from tfrepro.targets import Project
from tfrepro.trials.commands import WHOLE, summed_up
from tfrepro.trials.lab import Lab
from tfrepro.upgrade.findings import Change
from tfrepro.upgrade.majors import major_of


@dataclass(frozen=True)
class Remedy:
    """Something to alter in a release's environment."""

    requirements: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()
    python: str | None = None

    @classmethod
    def pinning(cls, versions: Mapping[str, str | None]) -> "Remedy":
        pins = (f"{name}=={v}" for name, v in versions.items() if v and name != "python")
        return cls(tuple(pins), python=versions.get("python"))

    def __add__(self, other: "Remedy") -> "Remedy":
        requirements = (*self.requirements, *other.requirements)
        return Remedy(
            requirements, (*self.variables, *other.variables), self.python or other.python
        )

    def __str__(self) -> str:
        python = [f"Python {self.python}"] * bool(self.python)
        return " and ".join([*python, *self.requirements, *map("=".join, self.variables)])


_LEGACY_KERAS = Remedy(("tf-keras",), (("TF_USE_LEGACY_KERAS", "1"),))
_WITHOUT_ONEDNN = Remedy(variables=(("TF_ENABLE_ONEDNN_OPTS", "0"),))


class Causes:
    def __init__(self, project: Project, question: SuiteQuestion) -> None:
        self._project, self._question = project, question
        self._states: dict[tuple[Lab, Remedy], dict[str, Hashable]] = defaultdict(dict)
        self._cures: dict[tuple[str, str], Remedy] = {}  # by test and release that changed it

    def _run(
        self, lab: Lab, remedy: Remedy, tests: Sequence[str], sound: Sequence[str] = ()
    ) -> Outcome:
        """Run the tests with a remedy, and the `sound` ones too, until one of those fails."""
        progress.say(f"Trying {lab.title} with {remedy}")
        python, variables = remedy.python, dict(remedy.variables)
        with altered(lab, *remedy.requirements, python=python, variables=variables) as other:
            try:
                return self._question.run(
                    self._project, other, [*tests, *sound], fresh=True, until_one_fails_of=sound
                )
            except TfreproError as error:  # it cannot be installed, or TensorFlow does not import
                return summed_up({WHOLE: Outcome.of_error(error)})

    def _try(self, lab: Lab, remedy: Remedy, tests: Sequence[str]) -> dict[str, Hashable]:
        known = self._states[lab, remedy]
        if due := [test for test in tests if test not in known]:
            run = self._run(lab, remedy, due)
            known |= {test: self._question.state_of(run, test) for test in due}
        return {test: known[test] for test in tests}

    def blame(self, before: Lab, after: Lab, changes: Sequence[Change]) -> list[Change]:
        """A package is to blame if its version alone moves a test across the boundary.

        TensorFlow is, if the versions of all suspects were seen to make no difference.
        """
        changed, question = differences(before, after), self._question
        sides = {
            lab: {c.test: question.state_of(question.runs[lab], c.test) for c in changes}
            for lab in (before, after)
        }
        named = {c.test: self._named_by(c, before, after) for c in changes}
        suspects = {test: self._suspects(names, before, after) for test, names in named.items()}
        blamed: dict[str, str] = {}

        def open_about(package: str) -> list[str]:
            return [t for t, names in suspects.items() if package in names and t not in blamed]

        def swap(package: str) -> None:
            for host, remedy, may_clear in _experiments(package, *changed[package], before, after):
                for test, state in self._try(host, remedy, open_about(package)).items():
                    if state == sides[before if host is after else after][test]:
                        blamed[test] = package
                        self._cures |= {(test, after.title): remedy} if host is after else {}
                    elif may_clear and state == sides[host][test]:
                        suspects[test].remove(package)

        for package in filter(changed.__contains__, _by_rank(named)):
            swap(package)
        # Those that no symptom names are mostly innocent, and one run can clear them all.
        rest = {p: changed[p][0] for p in _by_rank(suspects) if p != "python" and open_about(p)}
        if len(rest) > 1 and all(rest.values()):
            tests = [test for test in suspects if test not in blamed]
            for test, state in self._try(after, Remedy.pinning(rest), tests).items():
                if state == sides[after][test]:
                    suspects[test] = [name for name in suspects[test] if name not in rest]
        for package in _by_rank(suspects):
            swap(package)
        ends = {"tensorflow": (before.title, after.title), **changed}
        blamed = {test: "tensorflow" for test, names in suspects.items() if not names} | blamed
        return [
            replace(each, package=blamed[each.test], versions=ends[blamed[each.test]])
            if each.test in blamed
            else replace(each, suspects=["tensorflow", *suspects[each.test]])
            for each in changes
        ]

    def _named_by(self, change: Change, before: Lab, after: Lab) -> list[str]:
        runs = (self._question.runs[lab] for lab in (after, before))
        symptoms = [s for run in runs if (s := outcome_of(run, change.test).symptom)]
        return [name for symptom in symptoms for name in _packages_named_by(symptom)]

    def _suspects(self, named: list[str], before: Lab, after: Lab) -> list[str]:
        """The packages that differ and may bear on a test, the likeliest first."""
        imported = (name for each in self._project.command.tree.code for name in each.packages)
        added = [*after.environment.added, *before.environment.added]
        own = {*map(canonicalize_name, imported), *added} - {"pytest", "exceptiongroup", "tomli"}
        # Another Python means another gigabyte, and cannot explain what TensorFlow itself refuses.
        python = ["python"] * ("tensorflow" not in named)
        changed = differences(before, after)
        rest = [name for name, versions in changed.items() if name in own and all(versions)]
        return [
            n for n in dict.fromkeys([*named, "keras", "numpy", *rest, *python]) if n in changed
        ]

    def with_ways_out(self, changes: Sequence[Change], new: Lab) -> list[Change]:
        """Try on the new release what cured each break where it began, alone and together."""
        breaks = [each for each in changes if each.change == "introduced"]
        cures: dict[str, list[Remedy]] = defaultdict(list)
        for each in breaks:
            symptom = outcome_of(self._question.runs[new], each.test).symptom
            is_numerical = each.package == "tensorflow" and symptom and symptom.is_own_check
            cure = self._cures.get(
                (each.test, each.after), _WITHOUT_ONEDNN if is_numerical else None
            )
            cures[each.test] += [cure] if cure else []
        found = self._passing(new, {t: sum(c, Remedy()) for t, c in cures.items() if c})
        # One break may hide another, which other tests have shown.
        everything = sum(dict.fromkeys(c for each in cures.values() for c in each), Remedy())
        found |= self._passing(
            new, {t: everything for t, c in cures.items() if c and t not in found}
        )
        return [replace(c, way_out=self._way_out(c, found)) if c in breaks else c for c in changes]

    def _passing(self, new: Lab, remedies: Mapping[str, Remedy]) -> dict[str, str]:
        """Give the way out of each test that its remedy cures, with what else that breaks."""
        question = self._question
        found: dict[str, str] = {}
        sound = [t for t, each in question.runs[new].tests.items() if each.verdict == Verdict.CLEAN]
        sound = [test for test in sound if test not in question.flaky]
        for remedy in dict.fromkeys(remedies.values()):
            tests, harm = [t for t, each in remedies.items() if each == remedy], ""
            if sound:
                run = self._run(new, remedy, tests, sound)
                harmed = next((test for test in sound if outcome_of(run, test).symptom), None)
                harm = f", but then {harmed} fails" * bool(harmed)
                reached = [test for test in tests if test in run.tests or not harmed]
                self._states[new, remedy] |= {t: question.state_of(run, t) for t in reached}
            cured = (t for t, state in self._try(new, remedy, tests).items() if state is PASSES)
            found |= dict.fromkeys(cured, f"passes with {remedy}{harm}")
        return found

    def _way_out(self, change: Change, on_the_new: Mapping[str, str]) -> str | None:
        if change.test in on_the_new:
            return on_the_new[change.test]
        for (lab, tried), states in self._states.items():
            if lab.title == change.after and states.get(change.test) is PASSES:
                return f"passes with {tried} on {change.after}"
        return None


def _by_rank(suspects: Mapping[str, list[str]]) -> list[str]:
    """Every test's first suspect, then every second one, and so on. Python comes last."""
    ranks = itertools.chain(*itertools.zip_longest(*suspects.values()))
    return sorted(dict.fromkeys(filter(None, ranks)), key=lambda name: name == "python")


def _experiments(
    package: str, old: str | None, new: str | None, before: Lab, after: Lab
) -> Iterator[tuple[Lab, Remedy, bool]]:
    """Give each lab and what to alter there, and whether no difference clears the package."""
    majors = major_of(package, old), major_of(package, new)
    if package == "keras" and majors == ("2", "3"):
        yield after, _LEGACY_KERAS, False  # it has no effect on `import keras`
    if package == "numpy" and majors == ("1", "2"):
        yield after, Remedy(("numpy<2",)), True
    elif old:
        yield after, Remedy.pinning({package: old}), True
    if new:
        yield before, Remedy.pinning({package: new}), True


def _packages_named_by(symptom: Symptom) -> list[str]:
    """From the message, and then from the innermost frame outwards."""
    said = re.findall(r"(?i)keras|numpy|tensorflow", symptom.headline)
    said += re.findall(r"(?:No module named|module) '(\w+)", symptom.headline)
    frames = [call.package for call in (*symptom.other_calls, *symptom.calls)[::-1] if call.package]
    return [distribution_of(name) for name in (*said, *frames)]
