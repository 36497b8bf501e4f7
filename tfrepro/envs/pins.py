"""Which version of each dependency a release gets: shipped pins, or else those of its day."""

import functools
from datetime import date, timedelta
from pathlib import Path

from packaging.specifiers import SpecifierSet

from tfrepro.envs.uv import Pins, Uv, as_requirements
from tfrepro.releases.release import FULL_PLATFORM, Wheel

SHIPPED = Path(__file__).with_name("pins.txt")

# Companion packages such as Keras and TensorBoard often follow a release by a few days.
_SETTLING_TIME = timedelta(days=7)

# Where the date alone picks wrongly: releases, constraint, and why.
_CORRECTIONS = [
    ("==2.6.*", "keras<2.7", "Keras 2.7 registers its metrics twice, and builds no layer"),
]

# Source archives from before 2.2 need later build tools than their day had.
_UNDATED = ("setuptools", "wheel")


def day_of(wheel: Wheel) -> date | None:
    return wheel.uploaded + _SETTLING_TIME if wheel.uploaded else None


def undated(wheel: Wheel) -> tuple[str, ...]:
    return _UNDATED if wheel.version.release < (2, 2) else ()


def shipped(wheel: Wheel) -> Pins | None:
    if wheel.platform != FULL_PLATFORM:
        return None
    line = _shipped_lines().get(wheel.requirement)
    return dict(pin.split("==") for pin in line.split()) if line else None


def resolve(wheel: Wheel, uv: Uv) -> Pins:
    constraints = [
        pin for releases, pin, _ in _CORRECTIONS if wheel.version in SpecifierSet(releases)
    ]
    return uv.resolve(
        [wheel.requirement], as_of=day_of(wheel), undated=undated(wheel), constraints=constraints
    )


def render_line(wheel: Wheel, pins: Pins) -> str:
    others = [pin for pin in as_requirements(pins) if pin != wheel.requirement]
    return " ".join([wheel.requirement, *others])


@functools.cache
def _shipped_lines() -> dict[str, str]:
    lines = SHIPPED.read_text().splitlines()
    return {line.split()[0]: line for line in lines if not line.startswith("#")}
