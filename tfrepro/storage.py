"""Where tfrepro keeps its files, and how it writes them safely."""

import fcntl
import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import platformdirs

from tfrepro import progress
from tfrepro.errors import ToolError
from tfrepro.output import disk, files


def cache_folder(*parts: str) -> Path:
    """Give a folder of the cache, created if need be. `TFREPRO_CACHE` moves the whole."""
    root = os.environ.get("TFREPRO_CACHE") or platformdirs.user_cache_dir("tfrepro")
    folder = Path(root).expanduser().absolute().joinpath(*parts)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ToolError(
            f"Cannot create the cache at {root} ({error.strerror}): "
            "point TFREPRO_CACHE at a writable folder with free space."
        ) from error
    return folder


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write a file of the cache as it is. Readers see the old content or the new, never a part."""
    disk.replace(path, files.encoded(content) if isinstance(content, str) else content)


def try_lock(name: str, *, shared: bool = False) -> IO[bytes] | None:
    """Take the named lock if it is free. Closing the file, or dying, releases it."""
    try:
        return _lock(name, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return None


def lock(name: str, *, shared: bool = False, waiting: str = "") -> IO[bytes]:
    """Wait for the named lock, and say `waiting` if there is a wait."""
    if held := try_lock(name, shared=shared):
        return held
    if waiting:
        progress.say(waiting)
    return _lock(name, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)


def _lock(name: str, operation: int) -> IO[bytes]:
    # flock and not the filelock package, which has no shared locks that die with their holder.
    file = (cache_folder("locks") / name).open("ab")
    try:
        fcntl.flock(file, operation)
    except BaseException:
        file.close()
        raise
    return file


def digest(*parts: object) -> str:
    """Give a short, stable hash of values that are equal when their `repr` is."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]


def state_of(paths: Iterable[Path]) -> list[object]:
    """Describe the contents of these files and folders, which may be too large to read."""
    states: list[object] = []
    for path in paths:
        for file in (path, *sorted(path.rglob("*"))):
            if file.is_file() and "__pycache__" not in file.parts:
                status = file.stat()
                states.append((file.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return states
