"""A release and its wheels."""

import platform
import sys
from dataclasses import dataclass, field, replace
from datetime import date

from packaging.version import Version

from tfrepro.errors import Untestable

FULL_PLATFORM = "linux-x86_64"

# The CPU-only packages come first because they are a third of the download.
_CPU_PACKAGES = ("tensorflow-cpu", "tensorflow", "tf-nightly-cpu", "tf-nightly")

# The Python in common use when a line came out. It is fixed so that every machine tests the same.
_PYTHON_SINCE = {
    (0, 0): 6,
    (2, 2): 7,
    (2, 5): 8,
    (2, 8): 9,
    (2, 12): 10,
    (2, 16): 11,
}


def this_platform() -> str:
    system = "macos" if sys.platform == "darwin" else sys.platform
    return f"{system}-{platform.machine().lower()}"


def choose_python(version: Version, offered: tuple[str, ...]) -> str:
    """Choose the Python of the release's day, or the nearest one that has a wheel."""
    usual = max(minor for line, minor in _PYTHON_SINCE.items() if line <= version.release[:2])
    return min(offered, key=lambda python: abs(Version(python).minor - usual))


@dataclass(frozen=True)
class Wheel:
    """One package's wheels of one release for one platform."""

    version: Version
    package: str
    platform: str
    pythons: tuple[str, ...]
    uploaded: date | None  # mirrors may leave out dates and sizes
    size: int | None
    other_python: str | None = None  # in place of the usual one

    @property
    def name(self) -> str:
        suffix = f"-python-{self.other_python}" if self.other_python else ""
        return f"{self.package}-{self.version}{suffix}"

    @property
    def python(self) -> str:
        return self.other_python or choose_python(self.version, self.pythons)

    @property
    def requirement(self) -> str:
        return f"{self.package}=={self.version}"


@dataclass(frozen=True, order=True)
class Release:
    """A TensorFlow release, release candidate or nightly. Releases order by version."""

    version: Version
    wheels: tuple[Wheel, ...] = field(compare=False, repr=False)

    def __str__(self) -> str:
        return str(self.version)

    @property
    def line(self) -> tuple[int, int]:
        return self.version.major, self.version.minor

    @property
    def date(self) -> date | None:
        return min((wheel.uploaded for wheel in self.wheels if wheel.uploaded), default=None)

    @property
    def runs_here(self) -> bool:
        return self.find_wheel(_CPU_PACKAGES, this_platform()) is not None

    def on_python(self, python: str) -> "Release":
        """Give the same release for another Python, with only the wheels for that one."""
        fitting = (wheel for wheel in self.wheels if python in wheel.pythons)
        return Release(
            self.version, tuple(replace(wheel, other_python=python) for wheel in fitting)
        )

    def find_wheel(self, packages: tuple[str, ...], platform: str) -> Wheel | None:
        offered = {wheel.package: wheel for wheel in self.wheels if wheel.platform == platform}
        return next((offered[package] for package in packages if package in offered), None)

    def cpu_wheel(self) -> Wheel:
        if wheel := self.find_wheel(_CPU_PACKAGES, this_platform()):
            return wheel
        raise Untestable(
            f"TensorFlow {self} has no wheel for Python 3.6 or later on {this_platform()}: "
            "`tfrepro releases` lists those that have one."
        )
