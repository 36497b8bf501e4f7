"""An interpreter that has one TensorFlow release, and the building of it."""

import contextlib
import functools
import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfrepro import progress
from tfrepro.envs import cache, conda, pins
from tfrepro.envs.cuda import Stack
from tfrepro.envs.installer import Unsolvable
from tfrepro.envs.uv import Pins, Uv, as_requirements
from tfrepro.errors import UsageError
from tfrepro.model.runspec import TENSORFLOWS, parse_extra
from tfrepro.model.units import format_size
from tfrepro.releases import catalogue
from tfrepro.releases.release import Release, Wheel


@dataclass(frozen=True)
class Environment:
    python: Path
    python_version: str
    pins: Mapping[str, str]
    variables: Mapping[str, str] = field(default_factory=dict)  # what its processes must be given
    cuda: Mapping[str, str] = field(default_factory=dict)  # the versions of CUDA and cuDNN
    entries: tuple[cache.Entry, ...] = field(default=(), repr=False)


@contextlib.contextmanager
def open_environment(
    release: Release,
    *,
    extras: Sequence[str] = (),
    device: str = "cpu",
    cuda: str | None = None,
    cuda_home: Path | None = None,
) -> Iterator[Environment]:
    """The release's environment, built if need be, and safe from eviction inside the block.

    `extras` are requirements to add, in the versions of the release's day.
    """
    requirements = [parse_extra(text) for text in extras]
    with contextlib.ExitStack() as leases:
        if device == "gpu":
            stack = Stack.choose(release, cuda, cuda_home and cuda_home.absolute())
            wheel, environment = stack.wheel, _acquire_for_gpu(release, stack, leases)
        else:
            wheel = release.cpu_wheel()
            environment = _acquire_for_cpu(wheel, leases)
        if requirements:
            environment = _acquire_overlay(environment, wheel, requirements, leases)
        yield environment


def is_built(release: Release) -> bool:
    return cache.find(release.cpu_wheel().name) is not None


def _acquire_for_cpu(wheel: Wheel, leases: contextlib.ExitStack) -> Environment:
    return _acquire_base(
        wheel,
        pins.shipped(wheel),
        functools.partial(pins.resolve, wheel),
        name=wheel.name,
        title=f"TensorFlow {wheel.version}",
        leases=leases,
    )


def _note_on_size(wheel: Wheel) -> str:
    """Where a release lacks the CPU-only wheel that its line has, name one that has it."""
    line = [each for each in catalogue.known() if each.line == wheel.version.release[:2]]
    finals = (each for each in line if not each.version.is_prerelease)
    small = [each for each in finals if each.find_wheel(("tensorflow-cpu",), wheel.platform)]
    is_a_gpu_wheel = wheel.package == "tensorflow" and wheel.version.release >= (2, 1)
    if not (is_a_gpu_wheel and small):
        return ""
    size = f", a download of {format_size(wheel.size)}" if wheel.size else ""
    return (
        f"  {wheel.version} has no CPU-only wheel, so its GPU wheel is used{size}. "
        f"--tf {small[-1]} is smaller."
    )


def _acquire_for_gpu(release: Release, stack: Stack, leases: contextlib.ExitStack) -> Environment:
    toolkit = stack.acquire_toolkit(leases)
    base = _acquire_base(
        stack.wheel,
        pins.shipped_for_gpu(release, stack),
        functools.partial(pins.resolve_for_gpu, release, stack),
        name=stack.name,
        title=f"TensorFlow {release} for CUDA {stack.toolkit}",
        more_download=stack.library_download if stack.source == "wheels" else 0,
        leases=leases,
    )
    installed = {**base.pins, **(toolkit.facts["packages"] if toolkit else {})}
    cudnn = [version for name, version in installed.items() if "cudnn" in name]
    return replace(
        base,
        variables=stack.variables(site_packages(base.entries[-1].folder), toolkit),
        entries=(*filter(None, [toolkit]), *base.entries),
        cuda={"cuda": stack.toolkit, "cudnn": cudnn[0] if cudnn else stack.build.cudnn},
    )


def _acquire_base(
    wheel: Wheel,
    shipped: Pins | None,
    resolve: Callable[[Uv], Pins],
    *,
    name: str,
    title: str,
    leases: contextlib.ExitStack,
    more_download: int = 0,
) -> Environment:
    def build(folder: Path) -> cache.Facts:
        if name == wheel.name and (note := _note_on_size(wheel)):  # and not a CUDA stack's
            progress.say(note)
        python, needs = conda.acquire_python(wheel.python, leases)
        uv = Uv(folder, goal=f"install {title}")
        uv.create(python)
        chosen = shipped or resolve(uv)
        uv.install(chosen)
        return _facts(folder, wheel, chosen, needs)

    entry = cache.acquire(
        name,
        build,
        title=title,
        expected_size=6 * (wheel.size or 300 * 10**6) + 2 * more_download,
        leases=leases,
        is_current=lambda entry: _runs(entry) and shipped in (None, entry.facts["pins"]),
    )
    python = entry.folder / "bin/python"
    return Environment(python, entry.facts["python"], entry.facts["pins"], entries=(entry,))


def _acquire_overlay(
    base: Environment, wheel: Wheel, extras: list[Requirement], leases: contextlib.ExitStack
) -> Environment:
    """A small environment that holds only the extras, and finds the rest in `base`."""
    wanted = sorted(map(str, extras))
    title = f"{', '.join(wanted)} for TensorFlow {wheel.version}"
    below = base.entries[-1]

    def build(folder: Path) -> cache.Facts:
        uv = Uv(folder, goal=f"add {title}")
        uv.create(base.python.resolve())
        added = _resolve_extras(extras, base, wheel, uv)
        uv.install(dict(added.items() - base.pins.items()))
        link = f"import site; site.addsitedir({str(site_packages(below.folder))!a})\n"
        (site_packages(folder) / "tfrepro-base.pth").write_text(link)
        return _facts(folder, wheel, {**base.pins, **added}, [below.name]) | {"with": wanted}

    digest = hashlib.sha256(json.dumps([wanted, base.pins], sort_keys=True).encode()).hexdigest()
    entry = cache.acquire(
        f"{below.name}-with-{digest[:10]}",
        build,
        title=title,
        expected_size=200 * 10**6,
        leases=leases,
        is_current=lambda entry: _runs(entry) and entry.facts["python"] == base.python_version,
    )
    python = entry.folder / "bin/python"
    return replace(base, python=python, pins=entry.facts["pins"], entries=(*base.entries, entry))


def _resolve_extras(extras: list[Requirement], base: Environment, wheel: Wheel, uv: Uv) -> Pins:
    # What the user gives a version for may replace the base's; all else there stays as it is.
    versioned = {canonicalize_name(extra.name) for extra in extras if extra.specifier}
    kept = as_requirements({name: pin for name, pin in base.pins.items() if name not in versioned})
    day = pins.day_of(wheel)
    # A version that the user asks for may be younger than the release, and so may what it needs.
    attempts = [(day, ()), (day, versioned), (None, ())] if versioned else [(day, ())]
    for as_of, exempt in attempts:
        with contextlib.suppress(Unsolvable):
            return uv.resolve(
                map(str, extras),
                as_of=as_of,
                undated=[*pins.undated(wheel), *exempt],
                constraints=kept,
                excludes=TENSORFLOWS,
            )
    raise UsageError(
        f"No version of {', '.join(map(str, extras))} fits TensorFlow {wheel.version} (Python "
        f"{wheel.python}, packages as of {day}): check the name, or ask for one as NAME==VERSION."
    )


def site_packages(folder: Path) -> Path:
    return next(folder.glob("lib/python*/site-packages"))


def _runs(entry: cache.Entry) -> bool:
    return (entry.folder / "bin/python").exists()  # it links to a Python that may have gone


def _facts(folder: Path, wheel: Wheel, chosen: Pins, needs: list[str]) -> cache.Facts:
    lines = (folder / "pyvenv.cfg").read_text().splitlines()
    settings = dict(line.split(" = ", 1) for line in lines)
    return {
        "kind": "tensorflow",
        "release": str(wheel.version),
        "package": wheel.package,
        "python": settings["version_info"],
        "pins": chosen,
        "needs": needs,
    }
