"""Which version of each dependency a release gets: shipped pins, or else those of its day."""

import functools
from datetime import date, timedelta
from pathlib import Path

from packaging.specifiers import SpecifierSet

from tfrepro.envs.cuda import PTXAS_FOR_11, UNWANTED, Stack
from tfrepro.envs.uv import Pins, Uv, as_requirements
from tfrepro.releases import packed
from tfrepro.releases.release import FULL_PLATFORM, Release, Wheel

SHIPPED = Path(__file__).with_name("pins.txt")
SHIPPED_FOR_GPUS = Path(__file__).with_name("gpu-pins.txt")  # what differs from the CPU's pins

# Companion packages such as Keras and TensorBoard often follow a release by a few days.
_SETTLING_TIME = timedelta(days=7)

# Where the date alone picks wrongly: releases, constraint, and why.
_CORRECTIONS = [
    ("==2.6.*", "keras<2.7", "Keras 2.7 registers its metrics twice, and builds no layer"),
]

# Source archives from before 2.2 need later build tools than their day had.
_UNDATED = ("setuptools", "wheel")


def day_of(wheel: Wheel) -> date | None:
    if packed.current():  # its wheels were chosen by date when it was made
        return None
    return wheel.uploaded + _SETTLING_TIME if wheel.uploaded else None


def undated(wheel: Wheel) -> tuple[str, ...]:
    return _UNDATED if wheel.version.release < (2, 2) else ()


def shipped(wheel: Wheel) -> Pins | None:
    if wheel.platform != FULL_PLATFORM:
        return None
    line = _lines_of(SHIPPED).get(wheel.requirement)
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


def shipped_for_gpu(release: Release, stack: Stack) -> Pins | None:
    line = _lines_of(SHIPPED_FOR_GPUS).get(stack.name)
    if line is None:
        return None
    changes = dict(pin.split("==") for pin in line.split()[1:])  # an empty version drops a package
    return {name: version for name, version in (_as_on_cpu(release) | changes).items() if version}


def resolve_for_gpu(release: Release, stack: Stack, uv: Uv) -> Pins:
    as_on_cpu = _as_on_cpu(release)
    return uv.resolve(
        stack.requirements,
        as_of=day_of(stack.wheel),
        undated=[*as_on_cpu, *stack.overrides, *undated(stack.wheel), PTXAS_FOR_11],
        constraints=as_requirements(as_on_cpu),
        overrides=as_requirements(stack.overrides),
        excludes=UNWANTED,
    )


def render_gpu_line(release: Release, stack: Stack, pins: Pins) -> str:
    as_on_cpu = _as_on_cpu(release)
    changes = (dict.fromkeys(as_on_cpu, "") | pins).items() - as_on_cpu.items()
    return " ".join([stack.name, *as_requirements(dict(changes))])


def store(path: Path, lines: list[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines))
    _lines_of.cache_clear()


def _as_on_cpu(release: Release) -> Pins:
    """Give the CPU's pins, which a GPU stack keeps so that only the device differs."""
    return shipped(release.cpu_wheel()) or {}


@functools.cache
def _lines_of(path: Path) -> dict[str, str]:
    lines = path.read_text().splitlines()
    return {line.split()[0]: line for line in lines if not line.startswith("#")}
