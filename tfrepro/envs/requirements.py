"""Reads what -r names: requirements files as pip does, and pyproject.toml."""

import argparse
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from packaging.markers import InvalidMarker, Marker, default_environment
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from tfrepro.envs.distribution import Distribution, distribution_in, read_toml
from tfrepro.envs.requirement_files import Location, included, logical_lines, split_line
from tfrepro.envs.uv import WHEELS_ONLY
from tfrepro.errors import UsageError
from tfrepro.releases.settings import Indexes, as_address, path_of, without_login

_FOR_TESTS = ({"test", "tests", "testing"}, {"dev"})  # the first that a project has
_ARCHIVE = r"(?i)\.(whl|zip|tar|tar\.(gz|bz2|xz)|tgz|tbz|txz)$"
_ALL = ":all:"
_UNNAMED = "unnamed-address"  # until the installer has looked at what is there


@dataclass(frozen=True)
class Pin:
    """One line of a requirements file, or one dependency of a project."""

    requirement: Requirement
    is_constraint: bool = False  # it only limits a package that something else asks for
    extras: frozenset[str] = frozenset()  # of the project that declares it
    hashes: tuple[str, ...] = ()  # such as "sha256:...": its file must have one of them
    settings: tuple[str, ...] = ()  # for its build, as KEY=VALUE

    @property
    def is_named(self) -> bool:
        return self.name != _UNNAMED

    def revised(self, *, name: str | None = None, address: str | None = None) -> Self:
        requirement = Requirement(str(self.requirement))
        requirement.name, requirement.url = name or requirement.name, address or requirement.url
        return replace(self, requirement=requirement)

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)

    def applies_on(self, python: str) -> bool:
        machine = {key: str(value) for key, value in default_environment().items()}
        machine["python_full_version"] = machine["implementation_version"] = python
        machine["python_version"] = ".".join(python.split(".")[:2])
        marker = self.requirement.marker
        return not marker or any(
            marker.evaluate(machine | {"extra": extra}) for extra in {"", *self.extras}
        )

    def __str__(self) -> str:
        """Write it as the resolver gets it, once its marker has been decided."""
        wanted = self.requirement
        return f"{self.unpinned}{f' @ {wanted.url}' if wanted.url else wanted.specifier}"

    @property
    def unpinned(self) -> str:
        extras = ",".join(sorted(self.requirement.extras))
        return f"{self.name}[{extras}]" if extras else self.name


@dataclass
class Requirements:
    """All that a project's files of requirements ask for."""

    may_build: bool = True
    pins: list[Pin] = field(default_factory=list)
    indexes: Indexes = field(default_factory=Indexes.configured)  # the user's, and the files' own
    pythons: SpecifierSet = field(default_factory=SpecifierSet)
    projects: dict[Path, Distribution | None] = field(default_factory=dict)  # such as `-e .`
    # Each holds names of packages, or ":all:".
    _wheels_only: set[str] = field(default_factory=set)
    _sources_only: set[str] = field(default_factory=set)
    _prereleases: set[str] = field(default_factory=set)
    _finals_only: set[str] = field(default_factory=set)
    _seen: set[tuple[object, ...]] = field(default_factory=set)

    @classmethod
    def read(cls, paths: Iterable[Path], *, may_build: bool = True) -> Self:
        found = cls(may_build)
        for path in paths:
            if path.is_dir() or path.name in ("setup.py", "setup.cfg") or path.suffix == ".toml":
                found._read_project(path)
            else:
                found._read_file(path, is_constraint=False)
        own = {canonicalize_name(project.name) for project in found.projects.values() if project}
        found.pins = [pin for pin in found.pins if pin.name not in own]
        found._allow_prereleases()
        return found

    @property
    def installer_options(self) -> list[str]:
        if not self.may_build:
            options = [f"--only-binary={_ALL}"]
        else:
            # To compile everything, or NumPy, would take hours and change no version.
            built = self._sources_only - {_ALL, *WHEELS_ONLY}
            options = [f"--only-binary={name}" for name in sorted(self._wheels_only)]
            options += [f"--no-binary={name}" for name in sorted(built)]
        if _ALL in self._prereleases and not self._finals_only:
            options.append("--prerelease=allow")
        return options

    def _allow_prereleases(self) -> None:
        """Name a pre-release in a constraint: only so does uv take those of a single package."""
        names = self._prereleases - {_ALL}
        if _ALL in self._prereleases and self._finals_only:
            names |= {pin.name for pin in self.pins if pin.is_named} - self._finals_only
        self.pins += [Pin(Requirement(f"{name}>=0.dev0"), True) for name in sorted(names)]

    def _is_new(self, *what: object) -> bool:
        """Tell whether this is the first visit, since files and extras may include each other."""
        is_new = what not in self._seen
        self._seen.add(what)
        return is_new

    def _read_file(self, file: Location, *, is_constraint: bool) -> None:
        if self._is_new(file.resolve() if isinstance(file, Path) else file, is_constraint):
            for number, line in logical_lines(file, self.indexes.trusted_hosts):
                try:
                    self._read_line(line, file, is_constraint)
                except (InvalidRequirement, InvalidMarker) as error:
                    cause = str(error).partition("\n")[0]
                    place = f"{file}, line {number}, is no requirement ({cause})"
                    raise UsageError(
                        f"{without_login(place)}: write it like scipy or numpy==1.26.4."
                    ) from None

    def _read_line(self, line: str, file: Location, is_constraint: bool) -> None:
        text, options = split_line(line)
        if text or options.editable:
            self._read_requirement(text or options.editable[0], options, is_constraint)
            return
        self._read_indexes(options, file)
        _choose(options.only_binary, self._wheels_only, self._sources_only)
        _choose(options.no_binary, self._sources_only, self._wheels_only)
        _choose(
            [_ALL] if options.pre else options.all_releases, self._prereleases, self._finals_only
        )
        _choose(options.only_final, self._finals_only, self._prereleases)
        for name in options.requirement:
            self._read_file(included(name, file), is_constraint=False)
        for name in options.constraint:
            self._read_file(included(name, file), is_constraint=True)

    def _read_indexes(self, options: argparse.Namespace, file: Location) -> None:
        def located(names: list[str]) -> tuple[str, ...]:
            addresses = []
            for name in names:
                is_beside = isinstance(file, Path) and os.path.exists(file.parent / name)
                addresses.append(as_address(str(Path(file).parent / name) if is_beside else name))
            return tuple(addresses)

        indexes = self.indexes
        if options.index_url:  # it replaces the extra ones too
            indexes = replace(indexes, default=located(options.index_url)[-1], extra=())
        self.indexes = replace(
            indexes,
            extra=indexes.extra + located(options.extra_index_url),
            find_links=indexes.find_links + located(options.find_links),
            no_index=indexes.no_index or options.no_index,
            trusted_hosts=(*indexes.trusted_hosts, *options.trusted_host),
        )

    def _read_requirement(
        self, text: str, options: argparse.Namespace, is_constraint: bool
    ) -> None:
        spot = re.fullmatch(
            r"(?:file:(?://)?)?([^\[;#@]*?)(?:#.*?)?(?:\[(.*)\])? *(?:;(.*))?", text
        )
        if (
            spot
            and re.match(r"\.|~|[^:]*/", spot[1])
            and (path := Path(spot[1]).expanduser()).is_dir()
        ):
            if not spot[3] or Marker(spot[3]).evaluate():
                self._add_project(path, frozenset(re.findall(r"[\w.-]+", spot[2] or "")))
            return
        requirement = Requirement(_named(text))
        local = path_of(requirement.url or "")
        if local and not os.path.exists(local):
            if requirement.name == _UNNAMED:
                raise InvalidRequirement(f"{local} does not exist")
            requirement.url = None  # `pip freeze` writes where conda once built a package
        hashes, settings = tuple(map(_checked_hash, options.hash)), tuple(options.config_settings)
        self.pins.append(Pin(requirement, is_constraint, hashes=hashes, settings=settings))

    def _read_project(self, path: Path) -> None:
        """Take its dependencies, and the extra or the group that is meant for its tests."""
        folder = path if path.is_dir() else path.parent
        if path.suffix == ".toml" and path.name != "pyproject.toml":
            raise UsageError(f"-r reads no {path.name}: give pyproject.toml or requirements.txt.")
        groups = read_toml(folder / "pyproject.toml").get("dependency-groups", {})
        project = distribution_in(folder, may_build=self.may_build)
        if not (project or groups):
            raise UsageError(f"{path} declares no dependencies: give a requirements file.")
        extras = re.findall(
            r"extra == ['\"]([\w.-]+)", " ".join(project.requires if project else [])
        )
        chosen = next(filter(None, (names & {*extras, *groups} for names in _FOR_TESTS)), set())
        pending = sorted(chosen & groups.keys())
        try:
            for group in pending:  # it grows meanwhile
                for entry in groups.get(group, ()) if self._is_new(folder, group) else ():
                    if isinstance(entry, str):
                        self.pins.append(Pin(Requirement(entry)))
                    else:
                        pending.append(entry["include-group"])
        except (InvalidRequirement, KeyError, TypeError) as error:
            raise UsageError(f"A dependency group of {path} is malformed: {error}") from None
        if project:
            self._add_project(folder, frozenset(chosen))

    def _add_project(self, folder: Path, extras: frozenset[str]) -> None:
        folder = folder.resolve()
        project = self.projects[folder] = distribution_in(folder, may_build=self.may_build)
        if project is None or not self._is_new(folder, extras):
            return
        try:
            self.pythons &= SpecifierSet(project.python)
            self.pins += [Pin(Requirement(line), extras=extras) for line in project.requires]
        except (InvalidRequirement, InvalidSpecifier) as error:
            cause = str(error).partition("\n")[0]
            raise UsageError(f"A dependency of {project.name} is malformed: {cause}.") from None
        for pin in list(self.pins):  # as in all = ["project[a,b]"]
            if pin.name == canonicalize_name(project.name) and pin.applies_on("3.11.0"):
                self._add_project(folder, frozenset(pin.requirement.extras))


def _choose(values: list[str], chosen: set[str], opposite: set[str]) -> None:
    """Apply an option such as `--only-binary a,b`, which undoes its opposite for those names."""
    for name in filter(None, ",".join(values).split(",")):
        if name in (_ALL, ":none:"):
            chosen.clear()
        if name == _ALL:
            opposite.clear()
            chosen.add(_ALL)
        elif name != ":none:":
            package = canonicalize_name(Requirement(name).name)
            opposite.discard(package)
            chosen.add(package)


def _checked_hash(text: str) -> str:
    if not re.match(r"sha(256|384|512):", text):
        raise InvalidRequirement("a hash starts with sha256:, sha384: or sha512:")
    return text.lower()


def _named(text: str) -> str:
    """Put an archive or an address in the form NAME @ ADDRESS."""
    if re.match(r"[\w.\[\], -]+@", text):
        return text
    is_address = bool(re.match(r"[\w+]+://", text))
    place, _, marker = text.partition("; " if is_address else ";")  # an address may hold a ";"
    place, extras = place.strip(), ""
    if with_extras := re.fullmatch(r"(.+)(\[[\w., -]*\])", place):
        place, extras = with_extras.groups()
    if not (is_address or "/" in place or re.search(_ARCHIVE, place)):
        return text
    if not (is_address or os.path.exists(os.path.expanduser(place.removeprefix("file:")))):
        raise InvalidRequirement(f"{place} does not exist")
    address, name = as_address(place), _UNNAMED
    last = unquote(urlsplit(address).path).rpartition("/")[2]
    if last.endswith(".whl"):
        name = last.partition("-")[0]
    elif egg := re.search(r"[#&]egg=([\w.-]+)(\[[\w.,-]*\])?", address):
        name, extras = egg[1], egg[2] or extras
    return f"{name}{extras} @ {address}" + (f" ; {marker}" if marker.strip() else "")
