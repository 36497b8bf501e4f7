"""May I write here? Each command asks before its long work starts.

The rule: tfrepro replaces only a file that it wrote, and that nobody has edited since. A document
says so itself (see `output.stamps`). A script gets no mark, so the cache keeps a hash of it.
"""

import contextlib
import hashlib
import itertools
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from tfrepro.errors import ToolError, UsageError
from tfrepro.output import files, stamps
from tfrepro.storage import cache_folder, digest, write_atomically

_WRITTEN = "written-1"  # the folder in the cache, with the version of its format


def is_ours(path: Path) -> bool:
    """Tell whether tfrepro wrote this file, and it is still as it was then."""
    if not path.is_file():
        return False
    if stamps.is_recognised(path):
        return True
    with contextlib.suppress(OSError, ToolError):
        return _note_of(path).read_text() == _hash(path.read_bytes())
    return False


def _note_of(path: Path) -> Path:
    return cache_folder(_WRITTEN) / digest(os.path.realpath(path))


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _is_theirs(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0 and not is_ours(path)


def check_file(path: Path, way_out: str = "name another file with -o") -> None:
    """Require that the file can be written, and that nothing of the user's would be lost."""
    check_writable(path)
    if _is_theirs(path):
        raise UsageError(
            f"{path} exists already, and tfrepro did not write it or it was edited since: "
            f"move it, or {way_out}."
        )


def check_writable(path: Path) -> None:
    """Require that the file can be written, whatever it holds."""
    folder = Path(os.path.realpath(path)).parent
    if path.is_dir():
        raise UsageError(f"{path} is a folder: name a file.")
    if path.exists():
        if not os.access(path, os.W_OK):
            raise UsageError(f"{path} is read-only: name another file.")
    elif not folder.is_dir():
        raise UsageError(f"The folder of {path} does not exist: create it first.")
    elif os.path.islink(os.path.realpath(path)):
        raise UsageError(f"{path} is a link that leads back to itself: name another file.")
    elif not os.access(folder, os.W_OK | os.X_OK):
        raise UsageError(f"The folder of {path} is read-only: name a file in another.")


def check_folder(folder: Path, *, replacing: Iterable[str] = (), new: Iterable[str] = ()) -> None:
    """Require a folder that is there or can be made, for files that are ours or are not there."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise UsageError(f"Cannot write in {folder}, as {nearest} is a file: name another with -o.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise UsageError(
            f"Cannot write in {folder}, as {nearest} is read-only: name another with -o."
        )
    for name in new:
        if os.path.lexists(folder / name):
            raise UsageError(f"{folder / name} exists already: move it, or give another -o.")
    for name in replacing:
        if os.path.lexists(folder / name):
            check_file(folder / name, "give another folder with -o")


def check_empty(folder: Path) -> None:
    """Require a folder that is empty, or can be made."""
    is_empty = folder.is_dir() and not any(folder.iterdir())
    if os.path.lexists(folder) and not is_empty:
        raise UsageError(f"{folder} exists already: name a new or empty folder with -o.")
    check_folder(folder)


def free_name(path: Path) -> Path:
    """Give the path, or one beside it if the user has put a file there since it was checked."""
    numbered = (path.with_stem(f"{path.stem}_{number}") for number in itertools.count(2))
    if not _is_theirs(path):
        return path
    return next(other for other in numbered if not os.path.lexists(other))


def save_document(path: Path, render: Callable[[Any], str], data: Any) -> None:
    """Write a page or a report, so that the same command may replace it later."""
    check_file(path)  # again, as the work may have taken hours
    files.write_document(path, render, data)


def save_script(path: Path, content: bytes, *, is_confirmed: bool = False) -> None:
    """Write a script or its data, so that the same command may replace it later."""
    check_file(path)  # again, as the work may have taken hours
    written = files.write_script(path, content, is_confirmed=is_confirmed)
    with contextlib.suppress(OSError, ToolError):  # without the note it only counts as the user's
        write_atomically(_note_of(path), _hash(written))
