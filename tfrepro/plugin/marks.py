"""What the marks of a test say."""

import inspect
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import pytest
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from tfrepro.envs.environment import parse_extra
from tfrepro.errors import Untestable, UsageError
from tfrepro.results import machine
from tfrepro.trials.lab import Lab
from tfrepro.trials.options import DEVICES

DESCRIPTIONS = [
    "report(url, area=None, pitfall=False): the public report that a case reproduces",
    "needs(tf=None, device=None, cores=None, cpu=None, packages=()): "
    "what a test cannot run without",
    "affects(*ranges, symptom=None, when=None, device='cpu', flaky=False, depends_on=None): "
    "where the right behaviour is known not to hold",
    "control: a test of a workaround or a neighbouring input, which passes where the bug shows",
    "env(**variables): variables that TensorFlow reads at import",
    "examples(count): fewer hypothesis examples for a costly test, except under --tf-thorough",
    "slow: left out unless asked for",
]

Read = TypeVar("Read")


def in_ranges(version: Version, ranges: tuple[str, ...]) -> bool:
    """A candidate or nightly counts as the release that it leads to."""
    try:
        specifiers = [SpecifierSet(text) for text in ranges]
    except (InvalidSpecifier, TypeError, AttributeError):
        raise UsageError(f"{ranges} are no ranges: write each like '>=1.14,<2.2'.") from None
    return any(Version(version.base_version) in specifier for specifier in specifiers)


@dataclass(frozen=True)
class Affects:
    ranges: tuple[str, ...]
    symptom: str | None
    when: Mapping[str, Any]
    devices: tuple[str, ...]
    flaky: bool
    depends_on: str | None

    def applies_to(self, parameters: Mapping[str, Any]) -> bool:
        if unknown := self.when.keys() - parameters.keys():
            raise UsageError(
                f"`affects` names {min(unknown)!r}, which is no parameter of the test."
            )
        return all(
            parameters[name] in wanted if isinstance(wanted, list) else parameters[name] == wanted
            for name, wanted in self.when.items()
        )


def _affects(
    *ranges: str,
    symptom: str | None = None,
    when: Mapping[str, Any] = {},
    device: str = "cpu",
    flaky: bool = False,
    depends_on: str | None = None,
) -> Affects:
    if device not in (*DEVICES, "any"):
        raise UsageError(f"`affects` has device={device!r}: use cpu, gpu or any.")
    try:
        re.compile(symptom or "")
    except re.error as error:
        raise UsageError(f"The symptom {symptom!r} is no regular expression ({error}).") from None
    in_ranges(Version("0"), ranges)
    devices = DEVICES if device == "any" else (device,)
    return Affects(ranges, symptom, when, devices, flaky, depends_on)


def _read(item: pytest.Item, name: str, reader: Callable[..., Read]) -> list[Read]:
    marks = list(item.iter_markers(name))
    for mark in marks:
        try:
            inspect.signature(reader).bind(*mark.args, **mark.kwargs)
        except TypeError as error:
            raise UsageError(f"The mark `{name}` is malformed: {error}.") from None
    return [reader(*mark.args, **mark.kwargs) for mark in marks]


def affects_of(item: pytest.Item) -> list[Affects]:
    """The marks that speak of this item's parameters."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return [mark for mark in _read(item, "affects", _affects) if mark.applies_to(parameters)]


def variables_of(item: pytest.Item) -> dict[str, str]:
    found = _read(item, "env", lambda **variables: variables)
    return {name: str(value) for mark in reversed(found) for name, value in mark.items()}


def example_limit(item: pytest.Item) -> int | None:
    counts = _read(item, "examples", lambda count: int(count))
    if counts and counts[0] < 1:
        raise UsageError(f"`examples({counts[0]})` would test nothing: allow at least 1.")
    return counts[0] if counts else None


def check_needs(item: pytest.Item, lab: Lab) -> None:
    """Raise `Untestable` if a `needs` mark is not met."""

    def check(
        *,
        tf: str | list[str] | None = None,
        device: str | None = None,
        cores: int | None = None,
        cpu: str | None = None,
        packages: Sequence[str] = (),
    ) -> None:
        if device not in (None, *DEVICES):
            raise UsageError(f"`needs` has device={device!r}: use cpu or gpu.")
        if device and device != lab.options.device:
            raise Untestable(f"needs --device {device}")
        ranges = (tf,) if isinstance(tf, str) else tuple(tf or ())
        if ranges and not in_ranges(lab.version, ranges):
            raise Untestable(f"needs TensorFlow {' or '.join(ranges)}")
        if cores and machine.cores() < cores:
            raise Untestable(f"needs {cores} cores")
        if cpu and cpu not in machine.this_cpu()[1]:
            raise Untestable(f"needs a CPU with {cpu}")
        if missing := [package for package in packages if _lacks(lab, package)]:
            flags = shlex.join(part for package in missing for part in ("--with", package))
            raise Untestable(f"needs more packages: add {flags}")

    _read(item, "needs", check)


def _lacks(lab: Lab, package: str) -> bool:
    wanted, pins = parse_extra(package), lab.environment.pins
    version = pins.get(canonicalize_name(wanted.name))
    # What the user's own interpreter holds is not known, and there the import will tell.
    return bool(pins) and not (version and wanted.specifier.contains(version, prereleases=True))
