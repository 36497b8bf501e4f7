"""Finds the package or the switch that alone moves a release across the boundary."""

import itertools
import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from packaging.version import Version

from tfrepro import progress
from tfrepro.experiments import Intervention, blame
from tfrepro.experiments.bisection import within_package
from tfrepro.experiments.causes import Tried
from tfrepro.experiments.interventions import why_unusable
from tfrepro.experiments.packages import differences, distribution_of, swap_of
from tfrepro.experiments.switches import LEGACY_KERAS, switches_for
from tfrepro.explain.experiment import Baseline, Experiment, has_keras_3
from tfrepro.trials.lab import Lab
from tfrepro.trials.pool import Labs


@dataclass(frozen=True)
class BlamedPackage:
    """A package whose version decides whether the bug shows."""

    package: str
    good: str  # its versions on each side, as near to each other as they could be brought
    bad: str
    host: Lab  # the release that they move
    compare: str | None = None


def suspects(experiment: Experiment) -> list[str]:
    """List the packages that differ and whose code ran."""
    ran = {distribution_of(name) for library in experiment.libraries for name in library.others}
    ran |= {"numpy", "protobuf"}  # which mostly run as native code, unseen
    if experiment.runs_keras:
        ran.add("keras")
    changed = differences(experiment.good, experiment.bad)
    return [name for name, versions in changed.items() if name in ran and all(versions)]


def find_package(experiment: Experiment, labs: Labs, names: Sequence[str]) -> BlamedPackage | None:
    changed = differences(experiment.bad, experiment.good)
    swaps = [swap_of(name, *map(str, changed[name])) for name in names]
    cause = _cause_among(experiment, labs, [swaps])
    if cause is None or len(cause.parts) > 1:
        return None
    return narrowed(experiment, labs, cause.intervention.name, cause.host)


def narrowed(experiment: Experiment, labs: Labs, package: str, host: Lab) -> BlamedPackage:
    """Bisect the package's own versions, and take the boundary nearest to the good one."""
    good, bad = map(str, differences(experiment.good, experiment.bad)[package])
    found = within_package(experiment.settings, experiment.target, labs, host, package, bad, good)
    if not found:
        return BlamedPackage(package, good, bad, host)
    if Version(good) < Version(bad):
        return BlamedPackage(package, found[0].before, found[0].after, host, found[0].compare)
    return BlamedPackage(package, found[-1].after, found[-1].before, host, found[-1].compare)


def find_switch(baseline: Baseline, labs: Labs, deadline: float) -> Intervention | None:
    """Give the first switch that flips the verdict. It has advice if it is a workaround."""
    progress.say("Trying the switches")
    good, bad = baseline.bug.good, baseline.bad
    groups = switches_for(bad.version, good.lab.version if good else None)
    if isinstance(baseline, Experiment) and baseline.runs_keras:
        if has_keras_3(bad) and not has_keras_3(baseline.good):
            groups.insert(0, [LEGACY_KERAS])
        if has_keras_3(baseline.good) and not has_keras_3(bad):
            lab = LEGACY_KERAS.applied_to(baseline.good, labs)  # it can only bring the bug back
            if not why_unusable(lab) and baseline.brings_it_back(lab):
                return replace(LEGACY_KERAS, advice="")
    cause = _cause_among(baseline, labs, groups, deadline)
    return cause.intervention if cause else None


def first_cure(
    baseline: Baseline, labs: Labs, interventions: Iterable[Intervention], deadline: float
) -> Intervention | None:
    """Try each by itself, where all together would break the run."""
    cause = _cause_among(baseline, labs, ([alone] for alone in interventions), deadline)
    return cause.intervention if cause else None


def _cause_among(
    baseline: Baseline,
    labs: Labs,
    groups: Iterable[Sequence[Intervention]],
    deadline: float = math.inf,
) -> Tried | None:
    def is_sound(intervention: Intervention) -> bool:
        return baseline.closes_the_gap(intervention.code)

    in_time = itertools.takewhile(lambda _: time.monotonic() < deadline, groups)
    ends = baseline.on_the_bad, baseline.bug.good
    cause = blame(baseline.bug, baseline.target, labs, *ends, in_time, is_sound=is_sound).cause
    if cause and cause.host is baseline.bad:  # `blame` has seen its control in a new process
        baseline.on_the_bad = replace(baseline.on_the_bad, is_fresh=True)
    return cause
