"""A project's folder: which of its files count, and where its code starts."""

import functools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from tfrepro.source.records import is_a_record
from tfrepro.source.script import Source
from tfrepro.storage import digest

_LARGEST_COPY = 10**7  # bytes
_SIGNS = (
    *("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"),
    *("pytest.ini", "tox.ini", "conftest.py"),
)
TOOLING = {".git", ".hg", ".svn", ".nox", ".tox", ".eggs", "__pycache__", "node_modules"}
MARKERS_OF_TOOLING = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")


def import_roots(folder: Path) -> list[Path]:
    """List where a project's packages lie. A `src` with an __init__.py is a package itself."""
    source = folder / "src"
    return (
        [folder, source] if source.is_dir() and not (source / "__init__.py").exists() else [folder]
    )


def has_project_files(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _SIGNS)


def modules_named(name: str, folders: list[Path]) -> Iterator[Path]:
    """List the modules and packages of this top-level name."""
    for folder in folders:
        if (folder / f"{name}.py").is_file():
            yield folder / f"{name}.py"
        elif any((folder / name).glob("*.py")):
            yield folder / name


class Tree:
    """The files of a project, without version control, caches and virtual environments."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    @functools.cached_property
    def entries(self) -> list[Path]:
        """Each folder comes before what it holds. Links are not followed."""
        found: list[Path] = []
        folders = [self.root]
        for folder in folders:  # it grows meanwhile
            for entry in sorted(folder.iterdir()) if os.access(folder, os.R_OK | os.X_OK) else ():
                if entry.name in TOOLING or not (entry.is_symlink() or os.access(entry, os.R_OK)):
                    continue
                if entry.is_dir() and not entry.is_symlink():
                    if not any(os.path.exists(entry / name) for name in MARKERS_OF_TOOLING):
                        folders.append(entry)
                        found.append(entry)
                elif entry.is_symlink() or entry.is_file():
                    found.append(entry)
        return found

    @functools.cached_property
    def fingerprint(self) -> str:
        """It changes with any file but tfrepro's own results, reports and logs."""
        files = (file for file in self.entries if file.is_file())
        return digest(
            [
                (str(file.relative_to(self.root)), file.stat().st_size, file.stat().st_mtime_ns)
                for file in files
                if not is_a_record(file)
            ]
        )

    @functools.cached_property
    def code(self) -> list[Source]:
        files = (file for file in self.entries if file.suffix == ".py" and file.is_file())
        return [Source(file, file.read_bytes().replace(b"\0", b""), alone=True) for file in files]

    def copy_to(self, folder: Path) -> None:
        """Copy it for a build, which is contained. A link within the project leads to the copy."""
        for entry in self.entries:
            copy = folder / entry.relative_to(self.root)
            if os.path.lexists(copy) or not os.path.lexists(entry):
                continue
            if entry.is_symlink():
                target = entry.resolve()
                is_inside = target.is_relative_to(self.root)
                copy.symlink_to(folder / target.relative_to(self.root) if is_inside else target)
            elif entry.is_dir():
                copy.mkdir()
            elif entry.stat().st_size > _LARGEST_COPY:
                copy.symlink_to(entry)
            else:
                shutil.copy2(entry, copy)
