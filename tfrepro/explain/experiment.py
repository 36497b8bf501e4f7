"""One bug in a lab or between two, and the ways to tamper with them or to watch them."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tfrepro.bugs import Bug, Failure, Settings, Sighting, Status, new_bug
from tfrepro.experiments import confirm, establish, settle
from tfrepro.experiments.evidence import confirm_together
from tfrepro.experiments.interventions import calling
from tfrepro.explain.library import Library
from tfrepro.targets import Target
from tfrepro.trials.lab import Lab
from tfrepro.trials.trial import Prelude

_SLACK_WHILE_WATCHED, _SLACK_FOR_A_HANG = 20, 3


class Baseline:
    """An established bug, which is all that a switch needs.

    Raises `Inconclusive` unless it shows on `bad`, and not on `good` if there is one.
    """

    def __init__(self, target: Target, settings: Settings, good: Lab | None, bad: Lab) -> None:
        self.target, self.settings, self.bad = target, settings, bad
        bug = new_bug(settings)
        if good and isinstance(bug, Failure):
            bug = replace(bug, counts_removals=good.version < bad.version)
        self.bug = establish(bug, target, bad, good)
        self.symptom = self.bug.shown.symptom
        self.on_the_bad: Sighting = self.bug.shown

    def after(self, code: str, lab: Lab) -> Sighting:
        """Run this code and then the target, in forks."""
        sighting = settle(self.bug, self.target, lab.beginning_with(Prelude(code)))
        if sighting.status is Status.OTHER and lab is self.bad:
            return replace(sighting, status=Status.SHOWS)  # no cure, but it may be a part of one
        return sighting

    def output_after(self, code: str) -> str:
        """Run this code and then the target in the bad lab, and give what they print."""
        lab = self.bad.beginning_with(Prelude(code))
        return self.target.run(lab, timeout=self._with_slack.timeout, whole_output=True).stdout

    def closes_the_gap(self, code: str) -> bool:
        """Tell a cure from what makes both releases cheaper, such as more threads."""
        if not (self.bug.is_timed and self.bug.good and code):
            return True
        good = replace(self.bug.good, lab=self.bug.good.lab.beginning_with(Prelude(code)))
        lab = self.bad.beginning_with(Prelude(code))
        return confirm(replace(self.bug, good=good), self.target, lab).is_absent

    @property
    def _with_slack(self) -> Bug:
        """The bug, with the time that a watched run needs."""
        hangs = self.symptom and self.symptom.kind == "timeout"
        slack = _SLACK_FOR_A_HANG if hangs else _SLACK_WHILE_WATCHED
        return replace(self.bug, timeout=self.bug.timeout and slack * self.bug.timeout)


class Experiment(Baseline):
    """A bug between two labs, of which one can lend the other its code and its results."""

    def __init__(self, target: Target, settings: Settings, good: Lab, bad: Lab) -> None:
        super().__init__(target, settings, good, bad)
        assert self.bug.good
        self.good = good
        self.on_the_good: Sighting = self.bug.good

    def confirms(self, code: str) -> bool:
        """Tell whether the code cures the bug in a new process, where it shows without."""
        cured = replace(self.on_the_good, lab=self.bad.beginning_with(Prelude(code)))
        if self.on_the_bad.is_fresh or self.bug.is_timed:
            is_cured = confirm(self.bug, self.target, cured.lab).is_absent
            return is_cured and self._shows_in_a_new_process()
        cured, control = confirm_together(self.bug, self.target, [cured, self.on_the_bad])
        if control.shows:
            self.on_the_bad = control
        return cured.is_absent and bool(control.shows)

    def brings_it_back(self, lab: Lab) -> bool:
        """Tell whether the bug shows in a new process there, and not on the good release."""
        ends = [replace(self.on_the_bad, lab=lab), self.on_the_good]
        there, control = confirm_together(self.bug, self.target, ends)
        return bool(there.shows) and control.is_absent

    def watch(self, lab: Lab, code: str, listener: Callable[[Any], None]) -> None:
        """Run the target once, after code that tells the listener what it does."""
        self._with_slack.run_once(self.target, lab.beginning_with(Prelude(code, listener)))

    def is_unmoved_by(self, lab: Lab, code: str, listener: Callable[[Any], None]) -> bool:
        """Watch a run, and say whether it went as it does unwatched. A cost is not checked."""
        if self.bug.is_timed:
            self.watch(lab, code, listener)
            return True
        watched = lab.beginning_with(Prelude(code, listener))
        sighting = settle(self._with_slack, self.target, watched)
        return sighting.is_absent if lab is self.good else bool(sighting.shows)

    @functools.cached_property
    def libraries(self) -> tuple[Library, Library]:
        """The good release's and the bad one's, each with what ran there."""
        return self._traced(self.good), self._traced(self.bad)

    @property
    def runs_keras(self) -> bool:
        return any(name.startswith("keras") for library in self.libraries for name in library.ran)

    def _shows_in_a_new_process(self) -> bool:
        if not self.on_the_bad.is_fresh:
            control = confirm(self.bug, self.target, self.bad, has_shown=True)
            if not control.shows:
                return False
            self.on_the_bad = control
        return True

    def _traced(self, lab: Lab) -> Library:
        library = Library(lab.with_packages(self.target.requirements).environment.sites)
        self.watch(lab, calling("call_log", "start(note)"), lambda call: library.note_call(*call))
        return library


def versions_in(lab: Lab) -> dict[str, str]:
    """Give the versions of the packages that can be patched, by the names that import them."""
    pins = lab.environment.pins
    versions = {
        "tensorflow": lab.worker().greeting["tensorflow"],
        "keras": pins.get("keras") or pins.get("keras-nightly"),
        "tf_keras": pins.get("tf-keras"),
    }
    return {name: version for name, version in versions.items() if version}


def has_keras_3(lab: Lab) -> bool:
    return int(versions_in(lab).get("keras", "2").partition(".")[0]) >= 3
