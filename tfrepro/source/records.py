"""Tells the records of earlier runs from the files that a program may depend on.

Records lie among the user's files, and change with every run. If they counted, `--resume` would
never reuse a result.
"""

import contextlib
import functools
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from tfrepro.destinations import is_ours
from tfrepro.errors import ToolError
from tfrepro.output import stamps
from tfrepro.storage import cache_folder, write_atomically

_LOGS = "logs-1"  # the folder in the cache, with the version of its format


def is_a_record(file: Path) -> bool:
    """Tell whether it is a result file, a page or a report of ours, or a log of our messages.

    A script of ours is none, as the user's code may import it.
    """
    status = file.stat()
    if _identity(file.name, status) in logs_of_runs():
        return True
    if file.suffix == ".jsonl" and not status.st_size:  # no result has arrived yet
        return True
    return file.suffix in stamps.SUFFIXES and is_ours(file)


@functools.cache
def logs_of_runs() -> frozenset[str]:
    """Identify the files that stdout and stderr go to, and those of earlier runs.

    The first call notes this run's in the cache, since the next one may log to another file.
    """
    own = set()
    for path in _redirections():
        with contextlib.suppress(OSError):
            own.add(_identity(os.path.basename(path), os.stat(path)))
    with contextlib.suppress(OSError, ToolError):
        folder = cache_folder(_LOGS)
        for identity in own:
            write_atomically(folder / identity, b"")
        return frozenset(os.listdir(folder))
    return frozenset(own)


def _identity(name: str, status: os.stat_result) -> str:
    return f"{status.st_dev}-{status.st_ino}-{name[:50]}"  # a new file may get an old one's inode


def _redirections() -> Iterator[str]:
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            status = os.fstat(descriptor)
            if stat.S_ISREG(status.st_mode):
                yield _path_of(descriptor)
            elif stat.S_ISFIFO(status.st_mode):
                yield from _files_behind(status)


def _path_of(descriptor: int) -> str:
    import psutil

    try:
        files = psutil.Process().open_files()
    except psutil.AccessDenied:  # a log that was opened for us, in a folder that we cannot enter
        return ""
    return next((file.path for file in files if file.fd == descriptor), "")


def _files_behind(pipe: os.stat_result) -> Iterator[str]:
    """Find the files that the next command of a pipeline writes, as in `| tee run.log`."""
    import psutil

    for pid in psutil.pids():
        with contextlib.suppress(OSError, psutil.Error):
            if os.path.samestat(os.stat(f"/proc/{pid}/fd/0"), pipe):
                yield from (
                    file.path for file in psutil.Process(pid).open_files() if file.mode != "r"
                )
