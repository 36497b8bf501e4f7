"""Finds the package beside TensorFlow whose version alone moves a release across the boundary."""

from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from tfrepro import progress
from tfrepro.bisect.findings import Boundary
from tfrepro.bisect.session import search_inside
from tfrepro.bisect.swaps import differences, distribution_of, swapped, why_unusable
from tfrepro.explain.experiment import Experiment
from tfrepro.trials.lab import Lab


@dataclass(frozen=True)
class Blamed:
    package: str
    good: str  # its versions on each side, as near to each other as they could be brought
    bad: str
    host: Lab  # the release that they move
    compare: str | None = None


def suspects(experiment: Experiment) -> list[str]:
    """Those that differ and whose code ran. NumPy and protobuf mostly run as native code."""
    ran = {distribution_of(name) for each in experiment.libraries for name in each.others}
    ran |= {"numpy", "protobuf"} | ({"keras"} if experiment.runs_keras else set())
    changed = differences(experiment.good, experiment.bad)
    return [name for name, pair in changed.items() if name in ran and all(pair)]


def blame(experiment: Experiment, packages: Sequence[str]) -> Blamed | None:
    good, bad = experiment.good, experiment.bad
    changed = {name: tuple(map(str, pair)) for name, pair in differences(good, bad).items()}

    def is_good_with(host: Lab, names: Sequence[str]) -> bool | None:
        versions = {name: changed[name][host is good] for name in names}
        progress.say(f"Trying {host.title} with {', '.join(map(' '.join, versions.items()))}")
        with swapped(host, versions) as lab:
            if why_unusable(lab) or (is_good := experiment.side(lab=lab).is_good) is None:
                return None
            flips = is_good is not (host is good)
            return experiment.side(lab=lab, fresh=True).is_good if flips else is_good

    # Most are innocent, and one run can clear them all.
    if len(packages) > 1 and is_good_with(bad, packages) is False:
        return None
    for name in packages:
        host, is_good = bad, is_good_with(bad, [name])
        if is_good is None:
            host, is_good = good, is_good_with(good, [name])
        if is_good is (host is bad):
            return narrowed(experiment, name, host)
    return None


def narrowed(experiment: Experiment, package: str, host: Lab) -> Blamed:
    """Bisect the package's own versions, from the good side."""
    good, bad = map(str, differences(experiment.good, experiment.bad)[package])
    found: list[Boundary] = []
    if package != "python":
        target, question = experiment.target, experiment.question
        found = search_inside(
            target, question, host.options, package, str(host.subject), [bad, good]
        )
    if not found:
        return Blamed(package, good, bad, host)
    if Version(good) < Version(bad):
        return Blamed(package, found[0].before, found[0].after, host, found[0].compare)
    return Blamed(package, found[-1].after, found[-1].before, host, found[-1].compare)
