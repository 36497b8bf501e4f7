"""What a project says of itself: its name, dependencies and entry points."""

import importlib.metadata
import sys
import tempfile
import tomllib
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from tfrepro import progress
from tfrepro.envs.cache import downloads
from tfrepro.envs.uv import Uv
from tfrepro.errors import UsageError
from tfrepro.source.project import Tree
from tfrepro.storage import cache_folder, digest, write_atomically

_DECLARING = (
    "pyproject.toml",
    "setup.*",
    "*require*.txt",
    "require*/*",
    "VERSION*",
    "**/*version*.py",
)


@dataclass(frozen=True)
class Distribution:
    """A project's metadata, as its wheel would have it."""

    name: str
    version: str
    python: str = ""  # the versions that it runs on
    requires: list[str] = field(default_factory=list)  # with `extra` markers, as in a wheel
    entry_points: dict[str, dict[str, str]] = field(default_factory=dict)  # by group and name

    @property
    def scripts(self) -> dict[str, str]:
        """Each console script, as a line of Python."""
        named = self.entry_points.get("console_scripts", {}).items()
        points = (importlib.metadata.EntryPoint(name, value, "") for name, value in named)
        return {
            point.name: f"import sys; from {point.module} import {point.attr.partition('.')[0]}; "
            f"sys.exit({point.attr}())"
            for point in points
        }

    def register(self, site: Path) -> None:
        """Write what `pip install -e` would leave for importlib.metadata, and the scripts."""
        info = site / f"{self.name.replace('-', '_')}-{self.version}.dist-info"
        info.mkdir(parents=True, exist_ok=True)
        metadata = f"Metadata-Version: 2.1\nName: {self.name}\nVersion: {self.version}\n"
        (info / "METADATA").write_text(metadata)
        groups = (
            "\n".join([f"[{group}]", *(f"{name} = {value}" for name, value in points.items()), ""])
            for group, points in self.entry_points.items()
        )
        (info / "entry_points.txt").write_text("".join(groups))
        for name, code in self.scripts.items():
            script = site / "bin" / Path(name).name
            script.parent.mkdir(exist_ok=True)
            script.write_text(f"#!/usr/bin/env python\nif __name__ == '__main__':\n    {code}\n")
            script.chmod(0o755)


@dataclass(frozen=True)
class _Declared:
    """The [project] table of pyproject.toml."""

    name: str
    version: str = "0"
    dynamic: list[str] = field(default_factory=list)
    requires_python: str = ""
    dependencies: list[str] = field(default_factory=list)
    optional_dependencies: dict[str, list[str]] = field(default_factory=dict)
    scripts: dict[str, str] = field(default_factory=dict)
    entry_points: dict[str, dict[str, str]] = field(default_factory=dict)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
    except ValueError as error:
        raise UsageError(f"{path} is not TOML in UTF-8 ({error}): mend it first.") from None


def distribution_in(folder: Path, *, may_build: bool) -> Distribution | None:
    """Read a folder's metadata, or give None for no package. A build runs its code, in a copy."""
    path = folder / "pyproject.toml"
    settings = read_toml(path)
    if "project" in settings:
        try:
            table = {key.replace("-", "_"): value for key, value in settings["project"].items()}
            declared = msgspec.convert(table, _Declared)
        except (AttributeError, msgspec.ValidationError) as error:
            raise UsageError(f"The [project] of {path} is malformed ({error}): mend it.") from None
        if not (may_build and {*declared.dynamic} - {"readme", "description", "classifiers"}):
            return _as_declared(declared)
    elif not (
        (folder / "setup.py").exists()
        or "poetry" in settings.get("tool", {})
        or ("build-system" in settings and (folder / "setup.cfg").exists())
    ):
        return None
    if not may_build:
        raise UsageError(
            f"Only a build can tell what {folder} needs, and none runs under --sandbox, or without "
            "--trust where nothing can contain it: list its dependencies in a requirements file."
        )
    return _built(folder)


def _as_declared(declared: _Declared) -> Distribution:
    requires = list(declared.dependencies)
    for extra, lines in declared.optional_dependencies.items():
        for wanted, _, marker in (line.partition(";") for line in lines):
            condition = f"extra == {extra!r}"
            if marker:
                condition = f"({marker}) and {condition}"
            requires.append(f"{wanted} ; {condition}")
    entry_points = {"console_scripts": declared.scripts, **declared.entry_points}
    return Distribution(
        declared.name, declared.version, declared.requires_python, requires, entry_points
    )


def _built(folder: Path) -> Distribution:
    tree = Tree(folder)
    declaring = (
        path for path in tree.entries if path.is_file() and any(map(path.match, _DECLARING))
    )
    key = digest(str(tree.root), [path.read_bytes() for path in declaring])
    kept = cache_folder("projects") / f"{key}-1.json"  # 1 is the format's version
    if not kept.exists():
        progress.say(f"Building a copy of {tree.root.name}, to learn what it needs")
        with tempfile.TemporaryDirectory(prefix="tfrepro-") as scratch:
            copy = downloads(Path(scratch)) / "project"
            copy.mkdir(parents=True)
            tree.copy_to(copy)
            uv = Uv(Path(scratch), goal=f"build {tree.root.name}")
            found = _of_wheel(uv.build_wheel(copy, Path(sys.executable)))
        write_atomically(kept, msgspec.json.encode(found))
    return msgspec.json.decode(kept.read_bytes(), type=Distribution)


def _of_wheel(path: Path) -> Distribution:
    with zipfile.ZipFile(path) as archive:
        info = next(
            folder
            for folder in zipfile.Path(archive).iterdir()
            if folder.name.endswith(".dist-info")
        )
        wheel = importlib.metadata.PathDistribution(info)
        entry_points: dict[str, dict[str, str]] = {}
        for point in wheel.entry_points:
            entry_points.setdefault(point.group, {})[point.name] = point.value
        python = "".join(wheel.metadata.get_all("Requires-Python") or [])
        return Distribution(wheel.name, wheel.version, python, wheel.requires or [], entry_points)
