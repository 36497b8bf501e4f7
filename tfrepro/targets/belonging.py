"""Tells whether a file belongs to the project in the current folder, and how it runs there."""

import os
from collections.abc import Iterator
from pathlib import Path

from tfrepro.source.project import has_project_files, import_roots, modules_named
from tfrepro.source.script import Source
from tfrepro.targets.project import Project
from tfrepro.trials.workspace import named_entries


def is_here(path: Path) -> bool:
    """Tell whether the path lies in the current folder."""
    return path.resolve().is_relative_to(Path.cwd().resolve())


def holds_tests(folder: Path) -> bool:
    """Tell whether any file below the folder is named like a test."""
    for _, _, names in os.walk(folder):
        if any("test" in name and name.endswith(".py") for name in names):
            return True
    return False


def needs_its_project(source: Source) -> bool:
    """Tell whether the file is part of the project, and no script by itself."""
    root, folder = Path.cwd().resolve(), source.path.parent.resolve()
    homes = {module.parent for module in _own_modules(source, [folder, *import_roots(root)])}
    if homes - {folder}:
        return True
    if not source.needs_pytest:
        return bool(homes) and has_project_files(root)
    above = [parent for parent in (folder, *folder.parents) if parent.is_relative_to(root)]
    return has_project_files(root) or any((parent / "conftest.py").is_file() for parent in above)


def _own_modules(source: Source, folders: list[Path]) -> Iterator[Path]:
    for name in source.packages - {"tensorflow", "keras", "numpy", source.path.stem}:
        yield from list(modules_named(name, folders))[:1]


def project_of(source: Source, test: str) -> Project:
    """Make the command that runs one of the project's files."""
    path = source.path.resolve().relative_to(Path.cwd().resolve())
    word = f"./{path}" if str(path).startswith("-") else str(path)
    if path.suffix == ".ipynb":
        # Jupyter starts in the notebook's folder, and editors often in the project's.
        beside = set(named_entries(source, path.parent)) - {path.name}
        is_at_home = beside or ".." in source.mentions or not named_entries(source, Path())
        return Project.running([word], path.parent if is_at_home else Path())
    if source.needs_pytest:
        return Project.running(["pytest", f"{word}::{test}" if test else word])
    return Project.running(["python", word])
