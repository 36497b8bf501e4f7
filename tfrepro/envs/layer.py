"""Chooses the versions of a layer: what --with and -r add to a release's own packages."""

import contextlib
import importlib.metadata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tfrepro.envs import pins
from tfrepro.envs.installer import Unsolvable
from tfrepro.envs.later_wheels import DatedResolver
from tfrepro.envs.requirements import Pin
from tfrepro.envs.uv import Pins, Uv, as_requirements
from tfrepro.errors import UsageError
from tfrepro.model.runspec import TENSORFLOWS
from tfrepro.releases.release import Wheel

BUILDS_OF_TENSORFLOW = (
    *TENSORFLOWS,
    *("tensorflow-macos", "tensorflow-metal", "tensorflow-intel", "intel-tensorflow"),
    *("tensorflow-cpu-aws", "tensorflow-aarch64", "tensorflow-rocm", "tf-nightly-gpu"),
)
# Each is made for one line of TensorFlow. Its pin yields to the version that goes with the release.
FOLLOWERS = (
    *("keras", "tf-keras", "tensorboard", "tensorboard-data-server", "tensorflow-estimator"),
    *("tensorflow-text", "tensorflow-probability", "tensorflow-addons", "tensorflow-io"),
    *("tensorflow-io-gcs-filesystem", "tensorflow-decision-forests"),
)
PYTEST = "pytest>=6.2"  # for a project that names none
# The newest, wherever Python allows it, so that the test runner is no difference between releases.
_RUNNER = ("pytest", "pluggy", "iniconfig", "exceptiongroup", "tomli")


def _undated(wheel: Wheel) -> list[str]:
    if Version(wheel.python) >= Version("3.8"):
        return [*pins.undated(wheel), *_RUNNER]
    return list(pins.undated(wheel))


def _resolver(wheel: Wheel, base: Mapping[str, str], uv: Uv) -> DatedResolver:
    # A later follower would be made for a later TensorFlow. Keras alone once served many lines.
    return DatedResolver(uv, wheel.python, never_later={*base, *FOLLOWERS} - {"keras"})


def resolve_extras(
    extras: list[Requirement], base: Mapping[str, str], wheel: Wheel, uv: Uv
) -> Pins:
    # What the user gives a version for may replace the base's; all else there stays as it is.
    versioned = {canonicalize_name(extra.name) for extra in extras if extra.specifier}
    kept = as_requirements({name: pin for name, pin in base.items() if name not in versioned})
    day = pins.day_of(wheel)
    # A version that the user asks for may be younger than the release, and so may what it needs.
    attempts = [(day, ()), (day, versioned), (None, ())] if versioned else [(day, ())]
    resolver = _resolver(wheel, base, uv)
    for as_of, exempt in attempts:
        with contextlib.suppress(Unsolvable):
            return resolver.resolve(
                list(map(str, extras)),
                as_of=as_of,
                undated=[*_undated(wheel), *exempt],
                constraints=kept,
                excludes=TENSORFLOWS,
            )
    raise UsageError(
        f"No version of {', '.join(map(str, extras))} fits TensorFlow {wheel.version} (Python "
        f"{wheel.python}, packages as of {day}): check the name, or ask for one as NAME==VERSION."
    )


def companions_of(version: Version) -> dict[str, str]:
    """Give the versions that go with a release, where dates and metadata would mislead."""
    major, minor = version.major, version.minor
    line = f"<{major}.{minor + 1}" if version.is_prerelease else f"=={major}.{minor}.*"
    found = {"tf-keras": line, "tensorflow-text": line}
    if major == 2:  # 0.24 serves 2.16 and 2.17
        found["tensorflow-probability"] = f"<0.{minor + 9 - (minor >= 17)}"
    if (major, minor) >= (2, 22):  # it allows NumPy 1.26, and crashes there on any array
        found["numpy"] = ">=2"
    return found


class Fitting:
    """Fits a project's pins to a release, and keeps as many as can be kept.

    The release and its followers come first, then --with, then the project's pins. Last come the
    versions that the base has, which move only if there is no other way.
    """

    def __init__(
        self, wheel: Wheel, base: Mapping[str, str], site: Path, python: str, uv: Uv
    ) -> None:
        self._wheel, self._base = wheel, base
        self._resolver = _resolver(wheel, base, uv)
        self._needs: dict[str, list[Pin]] = {}  # of each package in the base
        for package in importlib.metadata.distributions(path=[str(site)]):
            needs = [Pin(Requirement(line)) for line in package.requires or ()]
            self._needs[canonicalize_name(package.name)] = [
                pin
                for pin in needs
                if pin.applies_on(python) and pin.name not in BUILDS_OF_TENSORFLOW
            ]
        self._extras: list[Pin] = []

    def resolve(self, given: Sequence[Pin], extras: Sequence[Requirement]) -> Pins:
        self._extras = list(map(Pin, extras))
        chosen = {*BUILDS_OF_TENSORFLOW, *(extra.name for extra in self._extras)}
        wanted = [pin for pin in map(self._yielding, given) if pin.name not in chosen]
        names = {pin.name for pin in wanted if not pin.is_constraint}
        if "pytest" not in names | chosen:
            wanted.append(Pin(Requirement(PYTEST)))
        has_keras_3 = self._wheel.version.release >= (2, 16)
        if "tensorflow-probability" in names and has_keras_3 and "tf-keras" not in chosen:
            wanted.append(Pin(Requirement("tf-keras")))  # it imports that
        with contextlib.suppress(Unsolvable):
            return self._closest(wanted)
        try:
            self._solve([], as_of_the_day=False, keeps_the_base=False)
        except Unsolvable:
            named = ", ".join(map(str, extras))
            raise UsageError(
                f"No version of {named} fits TensorFlow {self._wheel.version}."
            ) from None
        loose = [_loosened(pin) for pin in wanted if not pin.is_constraint]
        loose = _most_that_fit([], loose, self._is_solvable)
        return self._closest(_most_that_fit(loose, wanted, self._is_solvable))

    def _yielding(self, pin: Pin) -> Pin:
        requirement = Requirement(pin.unpinned) if pin.name in FOLLOWERS else pin.requirement
        return Pin(requirement, pin.is_constraint and pin.name not in self._base)

    def _is_solvable(self, wanted: list[Pin]) -> bool:
        with contextlib.suppress(Unsolvable):
            self._solve(wanted, as_of_the_day=False, keeps_the_base=False)
            return True
        return False

    def _closest(self, wanted: list[Pin]) -> Pins:
        """Change as little of the base, and go as little beyond its day, as will do."""
        for keeps_the_base, as_of_the_day in ((True, True), (True, False), (False, True)):
            with contextlib.suppress(Unsolvable):
                return self._solve(wanted, as_of_the_day, keeps_the_base)
        return self._solve(wanted, as_of_the_day=False, keeps_the_base=False)

    def _solve(self, wanted: list[Pin], as_of_the_day: bool, keeps_the_base: bool) -> Pins:
        forced = {extra.name for extra in self._extras if extra.requirement.specifier}
        wanted = [*wanted, *self._extras]
        moved = {pin.name for pin in wanted if not allows(pin, self._base.get(pin.name))}
        if keeps_the_base:
            staying = self._base.keys() - moved
            for name in staying:
                for need in self._needs.get(name, ()):
                    if need.name in moved - forced:
                        wanted.append(Pin(need.requirement, is_constraint=True))
        else:
            staying = self._base.keys() & set(FOLLOWERS) - moved
            wanted += [pin for pin in self._needs[self._wheel.package] if pin.name not in forced]
        companions = companions_of(self._wheel.version)
        limits = [name + versions for name, versions in companions.items() if name not in forced]
        limits += as_requirements({name: self._base[name] for name in staying})
        is_exact = {pin.name for pin in wanted if "==" in str(pin) or pin.name in forced}
        plugins = [pin.name for pin in wanted if pin.name.startswith("pytest-")]
        return self._resolver.resolve(
            [str(pin) for pin in wanted if not pin.is_constraint],
            as_of=pins.day_of(self._wheel) if as_of_the_day else None,
            undated={*_undated(self._wheel), *is_exact, *plugins, "tf-keras", "tensorflow-text"},
            constraints=[*limits, *(str(pin) for pin in wanted if pin.is_constraint)],
            excludes=BUILDS_OF_TENSORFLOW,
            preferences=self._base,
        )


def _loosened(pin: Pin) -> Pin:
    """Drop a pin's version. An address stays, since the index's package may be someone else's."""
    return pin if pin.requirement.url else Pin(Requirement(pin.unpinned))


def allows(pin: Pin, version: str | None) -> bool:
    wanted = pin.requirement
    return not (
        version and (wanted.url or not wanted.specifier.contains(version, prereleases=True))
    )


def _most_that_fit(
    kept: list[Pin], candidates: list[Pin], fits: Callable[[list[Pin]], bool]
) -> list[Pin]:
    """Add all that fit, earlier ones first. Halving finds k misfits of n in about k log n tries."""
    if not candidates or fits([*kept, *candidates]):
        return [*kept, *candidates]
    if len(candidates) == 1:
        return kept
    middle = len(candidates) // 2
    return _most_that_fit(
        _most_that_fit(kept, candidates[:middle], fits), candidates[middle:], fits
    )


class DepartureKind(Enum):
    """Why an environment lacks a project's pin. The value words it."""

    LEFT_OUT = "{pin} is left out: no version of it fits"
    REPLACED = "{pin} cannot be kept: {version} is used"
    YIELDS = "{pin} yields to {version}"  # to the release under test, or to --with
    ADDRESS_YIELDS = "{pin} from an address yields to {version}"


@dataclass(frozen=True)
class Departure:
    """A pin of a project's that an environment does not have."""

    kind: DepartureKind
    pin: str  # as the project has written it
    version: str | None = None  # that is installed in its place

    def __str__(self) -> str:
        return self.kind.value.format(pin=self.pin, version=self.version)

    @property
    def is_a_misfit(self) -> bool:
        """Whether the pin cannot be had beside this release, though nothing overrules it."""
        return self.kind in (DepartureKind.LEFT_OUT, DepartureKind.REPLACED)


def departures(
    given: Sequence[Pin],
    installed: Mapping[str, str],
    release: Version,
    extras: Sequence[Requirement],
) -> Iterator[Departure]:
    """Say where the environment is not as the project's pins have it."""
    overruled = {canonicalize_name(extra.name) for extra in extras}
    for pin in given:
        is_tensorflow = pin.name in BUILDS_OF_TENSORFLOW
        version = str(release) if is_tensorflow else installed.get(pin.name)
        yields = is_tensorflow or pin.name in FOLLOWERS or pin.name in overruled
        written = f"{pin.name}{pin.requirement.specifier}"
        if version is None and not pin.is_constraint:
            yield Departure(DepartureKind.LEFT_OUT, written)
        elif version and pin.requirement.url and yields:
            yield Departure(DepartureKind.ADDRESS_YIELDS, written, version)
        elif version and not pin.requirement.specifier.contains(version, prereleases=True):
            kind = DepartureKind.YIELDS if yields else DepartureKind.REPLACED
            yield Departure(kind, written, version)
