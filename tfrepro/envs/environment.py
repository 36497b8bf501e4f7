"""An interpreter that has one TensorFlow release, and the building of it."""

import contextlib
import functools
import hashlib
import importlib.metadata
import json
import os
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfrepro import progress
from tfrepro.envs import cache, layer, pins
from tfrepro.envs.base_builder import install_release
from tfrepro.envs.borrowing import Borrower
from tfrepro.envs.cuda import Stack
from tfrepro.envs.installer import OldSystem, Unsolvable
from tfrepro.envs.layer_builder import LayerBase, LayerBuilder, with_names
from tfrepro.envs.requirements import Requirements
from tfrepro.envs.uv import Pins, Uv
from tfrepro.errors import ToolError, Untestable, UsageError
from tfrepro.model.runspec import parse_extra
from tfrepro.model.units import format_size
from tfrepro.releases import catalogue, packed
from tfrepro.releases.release import Release, Wheel, choose_python
from tfrepro.releases.settings import Indexes, path_of
from tfrepro.storage import state_of

_SITE = "lib/python*/site-packages"


@dataclass(frozen=True)
class Environment:
    """An interpreter that has a release, and what its processes need to use it."""

    python: Path
    python_version: str
    pins: Mapping[str, str]
    variables: Mapping[str, str] = field(default_factory=dict)  # what its processes must be given
    cuda: Mapping[str, str] = field(default_factory=dict)  # the versions of CUDA and cuDNN
    entries: tuple[cache.CacheEntry, ...] = field(default=(), repr=False)
    departures: tuple[layer.Departure, ...] = ()  # the pins of a project that it does not have
    projects: tuple[Path, ...] = ()  # the folders that its requirements install, as with `-e .`
    added: tuple[str, ...] = ()  # the packages that the release alone would not have
    borrowed: tuple[Path, ...] = ()  # the folders of this machine's libraries that a pack uses

    @property
    def sites(self) -> list[Path]:
        """Its folders of packages, in the order of Python's search."""
        return [site for entry in self.entries[::-1] for site in entry.folder.glob(_SITE)]

    def addresses_of(self, package: str) -> str:
        """Give the home page and the other links in an installed package's metadata."""
        for found in importlib.metadata.distributions(
            name=package, path=list(map(str, self.sites))
        ):
            links: list[str] = []
            for key in ("Home-page", "Project-URL"):
                links += found.metadata.get_all(key) or []
            return " ".join(links)
        return ""


@contextlib.contextmanager
def open_environment(
    release: Release,
    *,
    extras: Sequence[str] = (),
    device: str = "cpu",
    cuda: str | None = None,
    cuda_home: Path | None = None,
    requirements: Sequence[Path] = (),
    may_build: bool = True,
    may_build_extras: bool = True,
) -> Iterator[Environment]:
    """Open the release's environment, built if need be, and keep it from eviction meanwhile.

    `extras` are requirements to add, in the versions of the release's day, and `requirements` are
    files of them. Without `may_build`, those files get wheels alone, so no code of theirs runs.
    Without `may_build_extras`, so do the extras.
    """
    added = [parse_extra(text) for text in extras]
    project = Requirements.read(requirements, may_build=may_build) if requirements else None
    if project and device == "cpu" and not packed.current():
        release = _on_a_python_for(project, release)
    with contextlib.ExitStack() as leases:
        if device == "gpu":
            stack = Stack.choose(release, cuda, cuda_home and cuda_home.absolute())
            wheel, environment = stack.wheel, _acquire_for_gpu(release, stack, leases)
        elif stack_in_pack := _stack_in_pack(release):  # its wheel serves the CPU too
            wheel, environment = stack_in_pack.wheel, _acquire_wheel(release, stack_in_pack, leases)
        else:
            wheel = release.cpu_wheel()
            environment = _acquire_for_cpu(wheel, leases)
        if added or project:
            environment = _acquire_overlay(
                environment, wheel, added, project, leases, may_build_extras
            )
        yield environment


def is_built(release: Release) -> bool:
    return cache.find((_stack_in_pack(release) or release.cpu_wheel()).name) is not None


def wheel_for_cpu(release: Release) -> Wheel:
    """Give the wheel that trials on a CPU use. In a pack for a card, that is the card's."""
    stack = _stack_in_pack(release)
    return stack.wheel if stack else release.cpu_wheel()


def _stack_in_pack(release: Release) -> Stack | None:
    return Stack.choose(release) if packed.toolkit_of(release.version) else None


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
    """Name a smaller release of the same line, if this one lacks a CPU-only wheel."""
    line = [release for release in catalogue.known() if release.line == wheel.version.release[:2]]
    finals = (release for release in line if not release.version.is_prerelease)
    small = [
        release for release in finals if release.find_wheel(("tensorflow-cpu",), wheel.platform)
    ]
    is_a_gpu_wheel = wheel.package == "tensorflow" and wheel.version.release >= (2, 1)
    if not (is_a_gpu_wheel and small):
        return ""
    size = f", a download of {format_size(wheel.size)}" if wheel.size else ""
    return (
        f"  {wheel.version} has no CPU-only wheel, so its GPU wheel is used{size}. "
        f"--tf {small[-1]} is smaller."
    )


def _acquire_wheel(release: Release, stack: Stack, leases: contextlib.ExitStack) -> Environment:
    return _acquire_base(
        stack.wheel,
        pins.shipped_for_gpu(release, stack),
        functools.partial(pins.resolve_for_gpu, release, stack),
        name=stack.name,
        title=f"TensorFlow {release} for CUDA {stack.toolkit}",
        more_download=stack.library_download if stack.source == "wheels" else 0,
        leases=leases,
    )


def _acquire_for_gpu(release: Release, stack: Stack, leases: contextlib.ExitStack) -> Environment:
    toolkit = stack.acquire_toolkit(leases)
    base = _acquire_wheel(release, stack, leases)
    installed = {**base.pins, **(toolkit.facts["packages"] if toolkit else {})}
    cudnn = [version for name, version in installed.items() if "cudnn" in name]
    environment = replace(
        base,
        variables=stack.variables(site_packages(base.entries[-1].folder), toolkit),
        entries=(*filter(None, [toolkit]), *base.entries),
        cuda={"cuda": stack.toolkit, "cudnn": cudnn[0] if cudnn else stack.build.cudnn},
    )
    in_pack = packed.find(release.version)
    return _completed(environment, stack, in_pack) if in_pack else environment


def _completed(
    environment: Environment, stack: Stack, in_pack: packed.PackedRelease
) -> Environment:
    """Add what a pack was made without from this machine, and record how the stack differs."""
    cuda = {**environment.cuda, "left_out": ", ".join(in_pack.left_out)}
    if not in_pack.borrowed:
        return replace(environment, cuda=cuda)
    search_path = environment.variables["LD_LIBRARY_PATH"]
    loan = Borrower(environment.python, search_path, stack.build.cudnn).borrow(in_pack.borrowed)
    cuda["cudnn"] = loan.versions.get("cudnn", cuda["cudnn"])
    cuda["borrowed"] = ", ".join(map(" ".join, sorted(loan.versions.items())))
    search_path = os.pathsep.join([str(loan.folder), search_path])
    return replace(
        environment,
        variables={**environment.variables, "LD_LIBRARY_PATH": search_path},
        cuda=cuda,
        borrowed=(loan.folder, *{file.parent for file in loan.links.values()}),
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
        try:
            chosen, needs = install_release(
                folder,
                wheel,
                lambda uv: shipped or resolve(uv),
                goal=f"install {title}",
                leases=leases,
            )
        except OldSystem as reason:
            raise Untestable(str(reason)) from None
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
    version = entry.facts["python"]
    if version.count(".") < 2:  # older entries have what pyvenv.cfg says, which may be "3.11"
        version = _version_of(python)
    return Environment(python, version, entry.facts["pins"], entries=(entry,))


def _acquire_overlay(
    base: Environment,
    wheel: Wheel,
    extras: list[Requirement],
    project: Requirements | None,
    leases: contextlib.ExitStack,
    may_build_extras: bool,
) -> Environment:
    """Give a small environment that holds only what is added, and finds the rest in `base`."""
    wanted = sorted(map(str, extras))
    given = [pin for pin in project.pins if pin.applies_on(base.python_version)] if project else []
    named = ["the requirements", *wanted] if project else wanted
    title = f"{', '.join(named)} for TensorFlow {wheel.version}"
    below = base.entries[-1]
    indexes = project.indexes if project else Indexes.configured()

    def build(folder: Path) -> cache.Facts:
        site = site_packages(below.folder)
        layer_base = LayerBase(wheel, base.pins, site, base.python.resolve(), base.python_version)
        builder = LayerBuilder(folder, f"add {title}", layer_base)
        try:
            if project:
                builder.add_project(project, given, extras)
            else:
                builder.add_extras(extras, may_build=may_build_extras)
        except (UsageError, Unsolvable):
            if not packed.current():
                raise
            raise Untestable(
                f"This pack has no wheels to add {title}: pack again with the same --with or -r, "
                "or name a folder of wheels in PIP_FIND_LINKS."
            ) from None
        installed = importlib.metadata.distributions(path=[str(site_packages(folder))])
        versions: Pins = {canonicalize_name(package.name): package.version for package in installed}
        link = f"import site; site.addsitedir({str(site)!a})\n"
        (site_packages(folder) / "tfrepro-base.pth").write_text(link)
        facts = _facts(folder, wheel, {**base.pins, **versions}, [below.name])
        return facts | {"with": named, "names": builder.names}

    identity: list[object] = [wanted, base.pins]
    if project:
        identity += [[(str(pin), pin.is_constraint) for pin in given], project.installer_options]
        identity += [(pin.hashes, pin.settings) for pin in given if pin.hashes or pin.settings]
        files = filter(None, (path_of(pin.requirement.url or "") for pin in given))
        identity += state_of(files)
    identity += indexes.identity
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
    entry = cache.acquire(
        f"{below.name}-with-{digest[:10]}",
        build,
        title=title,
        expected_size=200 * 10**6,
        leases=leases,
        is_current=lambda entry: _runs(entry) and entry.facts["python"] == base.python_version,
        needs_network=False,
    )
    given = with_names(given, entry.facts.get("names", []))
    return replace(
        base,
        python=entry.folder / "bin/python",
        pins=entry.facts["pins"],
        entries=(*base.entries, entry),
        added=tuple(name for name in entry.facts["pins"] if name not in base.pins),
        projects=tuple(project.projects if project else ()),
        departures=tuple(
            dict.fromkeys(layer.departures(given, entry.facts["pins"], wheel.version, extras))
        ),
    )


def _on_a_python_for(project: Requirements, release: Release) -> Release:
    """Leave the release's usual Python for the nearest that the project runs on, if any."""
    wheel = release.cpu_wheel()
    fitting = tuple(python for python in wheel.pythons if f"{python}.99" in project.pythons)
    if wheel.other_python or wheel.python in fitting or not fitting:
        return release
    return release.on_python(choose_python(release.version, fitting))


def site_packages(folder: Path) -> Path:
    return next(folder.glob(_SITE))


def _runs(entry: cache.CacheEntry) -> bool:
    return (entry.folder / "bin/python").exists()  # it links to a Python that may have gone


def _version_of(python: Path) -> str:
    # -S, so that no .pth file of an installed package runs.
    command = [str(python), "-ISBc", "import platform; print(platform.python_version())"]
    answer = subprocess.run(command, capture_output=True, text=True)
    if answer.returncode:
        raise ToolError(f"{python.resolve()} does not run: mend that Python, or take it off PATH.")
    return answer.stdout.strip().removesuffix("+")


def _facts(folder: Path, wheel: Wheel, chosen: Pins, needs: list[str]) -> cache.Facts:
    return {
        "kind": "tensorflow",
        "release": str(wheel.version),
        "package": wheel.package,
        "python": _version_of(folder / "bin/python"),
        "pins": chosen,
        "needs": needs,
    }
