"""Reads what -r names: requirements files as pip does, and pyproject.toml."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from packaging.markers import InvalidMarker, Marker, default_environment
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from tfrepro.envs.distribution import Distribution, distribution_in, read_toml
from tfrepro.errors import UsageError

LONGEST_FILE = 10**7

_OPTION = re.compile(r"(--[a-z-]+|-[a-z])[ =]*(.*)")
_SOURCES = {"-i": "--index-url", "-f": "--find-links"} | {
    name: name for name in ("--index-url", "--extra-index-url", "--find-links")
}
# These say how pip is to fetch or build, and not what a project needs.
_PASSED_OVER = (
    *("--require-hashes", "--pre", "--prefer-binary", "--only-binary", "--no-binary"),
    *("--trusted-host", "--use-feature", "--no-index"),
)
_FOR_TESTS = ({"test", "tests", "testing"}, {"dev"})  # the first that a project has


@dataclass(frozen=True)
class Pin:
    requirement: Requirement
    is_constraint: bool = False  # it only limits a package that something else asks for
    extras: frozenset[str] = frozenset()  # of the project that declares it

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)

    def applies_on(self, python: str) -> bool:
        machine = {key: str(value) for key, value in default_environment().items()}
        machine |= {"python_full_version": python, "python_version": python.rpartition(".")[0]}
        marker = self.requirement.marker
        return not marker or any(
            marker.evaluate(machine | {"extra": e}) for e in {"", *self.extras}
        )

    def __str__(self) -> str:
        """As it is given to the resolver, once its marker has been decided."""
        wanted = self.requirement
        return f"{self.unpinned}{f' @ {wanted.url}' if wanted.url else wanted.specifier}"

    @property
    def unpinned(self) -> str:
        extras = ",".join(sorted(self.requirement.extras))
        return f"{self.name}[{extras}]" if extras else self.name


@dataclass
class Requirements:
    may_build: bool = True
    pins: list[Pin] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)  # uv's options for further indexes
    pythons: SpecifierSet = field(default_factory=SpecifierSet)
    projects: dict[Path, Distribution | None] = field(default_factory=dict)  # such as `-e .`
    _seen: set[tuple[object, ...]] = field(default_factory=set)

    @classmethod
    def read(cls, paths: Iterable[Path], *, may_build: bool = True) -> Self:
        found = cls(may_build)
        for path in paths:
            if path.is_dir() or path.name in ("setup.py", "setup.cfg") or path.suffix == ".toml":
                found._read_project(path)
            else:
                found._read_file(path, is_constraint=False)
        own = {canonicalize_name(each.name) for each in found.projects.values() if each}
        found.pins = [pin for pin in found.pins if pin.name not in own]
        return found

    @property
    def installer_options(self) -> list[str]:
        return self.sources + ["--only-binary=:all:"] * (not self.may_build)

    def _is_new(self, *what: object) -> bool:
        """Files and extras may include each other."""
        is_new = what not in self._seen
        self._seen.add(what)
        return is_new

    def _read_file(self, path: Path, *, is_constraint: bool) -> None:
        if self._is_new(path.resolve(), is_constraint):
            for number, line in _logical_lines(path):
                try:
                    self._read_line(line, path.parent, is_constraint)
                except (InvalidRequirement, InvalidMarker) as error:
                    cause = str(error).partition("\n")[0]
                    raise UsageError(
                        f"{path}, line {number}, is no requirement ({cause}): "
                        "write it like scipy or numpy==1.26.4."
                    ) from None

    def _read_line(self, line: str, folder: Path, is_constraint: bool) -> None:
        found = _OPTION.match(line)
        option, value = found.groups() if found else ("", line)
        value = value.strip("\"'") if re.fullmatch(r"([\"']).*\1", value) else value
        if option in ("-r", "--requirement", "-c", "--constraint"):
            self._read_file(folder / value, is_constraint=is_constraint or "-c" in option)
        elif option in _SOURCES:
            address, *more = shlex.split(value) or [""]
            address = str((folder / address).resolve()) if (folder / address).exists() else address
            self.sources.append(f"{_SOURCES[option]}={address}")
            if more:
                self._read_line(shlex.join(more), folder, is_constraint)
        elif option in ("", "-e", "--editable"):
            self._read_requirement(re.split(r"\s--[a-z]", value)[0].strip(), is_constraint)
        elif option not in _PASSED_OVER:
            raise InvalidRequirement(f"pip has no option {option} in such a file")

    def _read_requirement(self, text: str, is_constraint: bool) -> None:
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
        address = urlsplit(requirement.url or "")
        if address.scheme == "file" and not os.path.exists(unquote(address.path)):
            requirement.url = None  # `pip freeze` writes where conda once built a package
        self.pins.append(Pin(requirement, is_constraint))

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
            self.pins += [Pin(Requirement(each), extras=extras) for each in project.requires]
        except (InvalidRequirement, InvalidSpecifier) as error:
            cause = str(error).partition("\n")[0]
            raise UsageError(f"A dependency of {project.name} is malformed: {cause}.") from None
        for pin in list(self.pins):  # as in all = ["project[a,b]"]
            if pin.name == canonicalize_name(project.name) and pin.applies_on("3.11.0"):
                self._add_project(folder, frozenset(pin.requirement.extras))


def _logical_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Give each line with its number: continued lines joined, and no comments."""
    from bs4 import UnicodeDammit  # PowerShell's `pip freeze >` writes UTF-16

    try:
        if path.stat().st_size > LONGEST_FILE:
            raise UsageError(f"{path} has over 10 MB, and is no requirements file: check the path.")
        content = path.read_bytes() or b"\n"
    except OSError as error:
        raise UsageError(f"Cannot read {path} ({error.strerror}): check the path.") from error
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    pending = ""
    for number, line in enumerate([*text.replace("\u00a0", " ").splitlines(), ""], 1):
        pending += re.sub(r"(^|\s)#.*", "", line).rstrip()
        if pending.endswith("\\"):
            pending = pending[:-1]
        elif whole := pending.strip():
            yield number, re.sub(r"\$\{\w+\}", lambda name: os.path.expandvars(name[0]), whole)
            pending = ""


def _named(text: str) -> str:
    """Put an archive or an address in the form NAME @ ADDRESS."""
    if re.match(r"[\w.\[\], -]+@", text) or not re.search(r"/|\.(whl|tar\.gz|zip)$", text):
        return text
    if "://" not in text and not os.path.exists(text):
        raise InvalidRequirement(f"{text} does not exist")
    address = text if "://" in text else Path(text).resolve().as_uri()
    egg = re.search(r"[#&]egg=([\w.-]+)", address)
    last = urlsplit(address).path.rstrip("/").rpartition("/")[2]
    name = egg[1] if egg else re.split(r"-\d|\.git\b|@", last)[0]
    return f"{name} @ {address}"
