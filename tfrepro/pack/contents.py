"""Gathers what a pack holds: Pythons, environments and toolkits, laid out as the cache has them."""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from tfrepro.envs import cache, conda, headers, open_environment
from tfrepro.envs.environment import site_packages
from tfrepro.envs.layer import PYTEST
from tfrepro.errors import UsageError
from tfrepro.model import Options
from tfrepro.model.runspec import name_of
from tfrepro.pack import host, trimming
from tfrepro.pack.members import NOWHERE, Member, members_of
from tfrepro.pack.wheels import tags_of, wheels_of
from tfrepro.releases import Release, catalogue, packed
from tfrepro.worker.headers import ARCHIVE

# Appended to the record of how Python was built, from which it takes the place of its time zones.
_FIND_THE_PREFIX = f"""
import re, sys
for _name, _value in build_time_vars.items():
    if isinstance(_value, str):
        build_time_vars[_name] = re.sub("{NOWHERE}//+", lambda _: sys.base_prefix + "/", _value)
""".encode()


class Contents:
    """What is added stays in the cache until `leases` closes."""

    def __init__(self, leases: contextlib.ExitStack) -> None:
        self._leases = leases
        self._members: dict[str, Member] = {}
        self._pythons: dict[str, cache.CacheEntry] = {}
        self._catalogue: list[Release] = []
        self.releases: list[packed.PackedRelease] = []
        self.glibc = 17  # the minor version that all of it needs
        python = self._add_python(host.PYTHON)
        self.host_python = f"envs/{python.name}"
        dependencies = host.acquire_dependencies(python, leases)
        self._add_environment(replace(dependencies, facts={}), packed.HOST, python)
        self._add(host.own_members())

    def members(self) -> list[Member]:
        manifest = msgspec.json.encode(packed.Manifest(packed.FORMAT, self.releases))
        table = catalogue.render(wheel for release in self._catalogue for wheel in release.wheels)
        own = [Member(packed.MANIFEST, manifest), Member(packed.CATALOGUE, table.encode())]
        return [*self._members.values(), *own]

    def add_release(self, release: Release, options: Options, without: Sequence[str]) -> None:
        extras = list(options.extras)
        if not (options.requirements or "pytest" in map(name_of, extras)):
            extras.append(PYTEST)  # files of tests and commands need it
        opened = open_environment(
            release,
            extras=extras,
            device=options.device,
            cuda=options.cuda,
            requirements=options.requirements,
        )
        environment = self._leases.enter_context(opened)
        *toolkits, base, layer = environment.entries
        borrowed = {library: _file_of(library, [*toolkits, base], release) for library in without}
        unused = trimming.unused_libraries(site_packages(base.folder)) if environment.cuda else []

        def is_dropped(path: str) -> bool:
            return any(trimming.is_file_of(library, path) for library in (*without, *unused))

        for toolkit in toolkits:
            self._add_prefix(toolkit, trimming.OF_A_PREFIX, is_dropped)
        python = self._add_python(environment.python_version.rpartition(".")[0])
        gone = re.compile(rf"nvidia-({'|'.join([*without, *unused])})-cu\d+")
        pins = {name: pin for name, pin in base.facts["pins"].items() if not gone.fullmatch(name)}
        facts = {"pins": pins, "python": python.facts["packages"]["python"], "needs": [python.name]}
        self._add_environment(
            replace(base, facts=base.facts | facts), base.name, python, is_dropped
        )
        self._add(_headers_of(base))
        self._add(wheels_of(site_packages(layer.folder), _paths_in(layer)))
        self._note_glibc(layer)
        self._catalogue.append(release)
        cuda = environment.cuda.get("cuda")
        self.releases.append(packed.PackedRelease(str(release), cuda, borrowed, unused))

    def _add_python(self, minor: str) -> cache.CacheEntry:
        """Take conda-forge's, which runs from any folder and on any Linux, unlike a system's."""
        if minor not in self._pythons:
            python = self._pythons[minor] = conda.acquire_own_python(minor, self._leases)
            is_static = (python.folder / "bin/python").stat().st_size > 10**6
            unused = [trimming.SHARED_PYTHON] if is_static else []
            self._add_prefix(python, [*trimming.OF_A_PREFIX, *unused])
        return self._pythons[minor]

    def _add_prefix(
        self,
        entry: cache.CacheEntry,
        patterns: list[str],
        is_dropped: Callable[[str], bool] = lambda path: False,
    ) -> None:
        for member in self._trimmed(entry, entry.name, patterns, is_dropped):
            if "/_sysconfigdata" in member.name and isinstance(member.content, bytes):
                member = replace(member, content=member.content + _FIND_THE_PREFIX)
            self._add([member])

    def _add_environment(
        self,
        entry: cache.CacheEntry,
        name: str,
        python: cache.CacheEntry,
        is_dropped: Callable[[str], bool] = lambda path: False,
    ) -> None:
        self._add(self._trimmed(entry, name, trimming.OF_AN_ENVIRONMENT, is_dropped))
        self._note_glibc(entry)
        # With no `home`, Python finds its own library by following the link.
        self._add([Member(f"envs/{name}/pyvenv.cfg", b"include-system-site-packages = false\n")])
        for program in ("python", "python3", python.name.replace("-", "")):
            self._add(
                [Member(f"envs/{name}/bin/{program}", link=f"../../{python.name}/bin/python")]
            )

    def _trimmed(
        self,
        entry: cache.CacheEntry,
        name: str,
        patterns: list[str],
        is_dropped: Callable[[str], bool],
    ) -> list[Member]:
        unused = re.compile("|".join(f"(?:{pattern})" for pattern in patterns))

        def is_left_out(path: str) -> bool:
            return bool(unused.fullmatch(path)) or is_dropped(path)

        members = list(members_of(entry.folder, f"envs/{name}", is_left_out, _paths_in(entry)))
        manifest = cache.render_manifest(entry.facts, sum(member.size for member in members))
        return [*members, Member(f"envs/{name}/{cache.MANIFEST}", manifest.encode())]

    def _add(self, members: Iterable[Member]) -> None:
        self._members.update((member.name, member) for member in members)

    def _note_glibc(self, entry: cache.CacheEntry) -> None:
        for info in site_packages(entry.folder).glob("*.dist-info"):
            tags = " ".join(tags_of(info))
            if not re.search(r"manylinux\d", tags):  # those are for 2.17 or earlier
                minors = map(int, re.findall(r"manylinux_2_(\d+)", tags))
                self.glibc = max(self.glibc, min(minors, default=0))


def _headers_of(entry: cache.CacheEntry) -> Iterator[Member]:
    """Give TensorFlow's headers as one archive, which is unpacked if a script needs it."""
    for include in sorted(site_packages(entry.folder).glob("tensorflow*/include")):
        inside = include.relative_to(entry.folder)
        yield Member(f"envs/{entry.name}/{inside}/{ARCHIVE}", headers.archive_of(include))


def _paths_in(entry: cache.CacheEntry) -> list[Path]:
    """Name the paths that a build leaves in its files: its own, and that of Python's headers."""
    python = entry.folder / "bin/python"
    headers = [python.resolve().parent.parent / "include"] if python.exists() else []
    return [entry.folder, *(path for path in headers if not path.is_relative_to("/usr"))]


def _file_of(library: str, entries: Sequence[cache.CacheEntry], release: Release) -> str:
    """Give the name by which TensorFlow asks for the library."""
    places = ("lib", "lib/python*/site-packages/nvidia/*/lib")
    names: list[str] = []
    for entry in entries:
        for place in places:
            names += [file.name for file in entry.folder.glob(f"{place}/lib{library}.so.[0-9]*")]
    if not names:
        raise UsageError(f"The stack of {release} has no {library}: take it out of --without.")
    return min(names, key=len)
