"""Releases differ in more than TensorFlow. This swaps the rest across a boundary."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from packaging.version import Version

from tfrepro import progress
from tfrepro.bisect.observers import Observer
from tfrepro.bisect.search import Gap, State
from tfrepro.envs.environment import TENSORFLOWS
from tfrepro.envs.installer import Unsolvable
from tfrepro.errors import ToolError, Untestable, UsageError
from tfrepro.releases import Release
from tfrepro.trials import Options
from tfrepro.trials.lab import Lab

SUSPECTS = ("python", "numpy", "keras", "protobuf")

_UNINSTALLABLE = "uninstallable"

Differences = dict[str, tuple[str | None, str | None]]


@dataclass(frozen=True)
class Swap:
    package: str
    version: str
    release: str  # the one that was given this version
    outcome: str  # "flips", "same", "untestable" or "uninstallable"


def differences(before: Lab, after: Lab) -> Differences:
    """The packages that differ, the usual suspects first."""
    old, new = ({"python": _minor(lab), **lab.environment.pins} for lab in (before, after))
    names = dict.fromkeys([*SUSPECTS, *sorted(old.keys() | new.keys())])
    return {
        n: (old.get(n), new.get(n))
        for n in names
        if old.get(n) != new.get(n) and n not in TENSORFLOWS
    }


def _minor(lab: Lab) -> str:
    return ".".join(lab.environment.python_version.split(".")[:2])


def swaps(
    gap: Gap, differing: Differences, observer: Observer, seen: Mapping[Version, State]
) -> Iterator[Swap]:
    for package in SUSPECTS:
        old, new = differing.get(package, (None, None))
        if not (old and new):
            continue
        for host, guest, version in ((gap.before, gap.after, new), (gap.after, gap.before, old)):
            progress.say(f"Trying {host} with {package} {version}")
            state = _ask_with(observer, observer.labs.releases[host], package, version)
            outcomes = {seen[guest]: "flips", seen[host]: "same", _UNINSTALLABLE: _UNINSTALLABLE}
            yield Swap(package, version, str(host), outcomes.get(state, "untestable"))


def _ask_with(observer: Observer, release: Release, package: str, version: str) -> State:
    options: Options = observer.labs.options
    if package == "python":
        release = release.on_python(version)
    else:
        others = tuple(each for each in options.extras if not each.startswith(f"{package}="))
        options = replace(options, extras=(*others, f"{package}=={version}"))
    with Lab(release, options) as lab:
        try:
            lab.prepare()
        except (Unsolvable, Untestable, UsageError):
            return _UNINSTALLABLE
        try:
            lab.worker()
        except ToolError:
            return _UNINSTALLABLE  # TensorFlow does not import beside it
        return observer.ask_once(lab)
