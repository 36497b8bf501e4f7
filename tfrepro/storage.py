"""Where tfrepro keeps its files, and how it writes them safely."""

import fcntl
import os
import re
from pathlib import Path
from typing import IO

import platformdirs

from tfrepro import progress
from tfrepro.errors import ToolError, UsageError


def cache_folder(*parts: str) -> Path:
    """A folder of the cache, created if need be. `TFREPRO_CACHE` moves the whole."""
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
    """Readers see the old content or the new, never a part."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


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


def parse_size(text: str) -> int:
    """Bytes in a size such as "500MB" or "1.5 GB". A bare number means gigabytes."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([KMGT])(I?)B?)?", text.strip().upper())
    if not match:
        raise UsageError(f"{text!r} is not a size: write it like 500MB or 30GB.")
    number, unit, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** ("KMGT".index(unit or "G") + 1))


def format_size(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if abs(size) >= scale * 0.9995:
            return f"{size / scale:.3g} {unit}"
    return f"{size:.0f} B"
