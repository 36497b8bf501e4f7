"""Puts bytes into files, so that nothing else about a file changes and no other writer loses any.

It scrubs nothing: that is for `output.files`.
"""

import contextlib
import errno
import fcntl
import os
import shutil
import stat
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import IO


def replace(path: Path, content: bytes) -> None:
    """Give the file this content, and keep its links, mode and owner.

    Readers see the old content or the new. Only a file that cannot be swapped for a like one, such
    as one with a second name, is written in place.
    """
    real = Path(os.path.realpath(path))
    try:
        if not _swap(real, content, path.stat() if path.exists() else None):
            _overwrite(path, content)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def _swap(path: Path, content: bytes, old: os.stat_result | None) -> bool:
    if old and (old.st_nlink != 1 or not stat.S_ISREG(old.st_mode)):
        return False
    partial = path.with_name(f".tfrepro-{os.getpid()}-{threading.get_ident()}")
    try:
        partial.unlink(missing_ok=True)
        # Nobody else may open it before it has the mode of the old file.
        flags, mode = os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if old else 0o666
        with open(os.open(partial, flags, mode), "wb") as file:
            if old:
                os.chown(partial, old.st_uid, old.st_gid)
                shutil.copystat(path, partial)  # with its access control list
                os.utime(partial)
            file.write(content)
        partial.replace(path)
    except OSError as error:
        # The folder or the owner is not ours to change, or the file is a container's mount.
        if old and error.errno in (
            errno.EACCES,
            errno.EPERM,
            errno.EINVAL,
            errno.EROFS,
            errno.EBUSY,
        ):
            return False
        raise
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
    return True


def _overwrite(path: Path, content: bytes) -> None:
    with open(os.open(path, os.O_WRONLY), "wb") as file:
        if not path.is_file():  # a device or a pipe
            file.write(content)
            return
        # Room is taken first, so that a full disk leaves the old content whole.
        size = file.seek(0, os.SEEK_END)
        try:
            file.write(content[size:])
            file.flush()
        except OSError:
            os.truncate(path, size)
            raise
        file.seek(0)
        file.write(content[:size])
        file.truncate(len(content))


@contextlib.contextmanager
def locked(path: Path, mode: str) -> Iterator[IO[bytes]]:
    """Open the file once no other process of ours writes it. Readers, with "rb", can share it."""
    while True:
        with path.open(mode) as file:
            with contextlib.suppress(OSError):  # some network file systems have no locks
                fcntl.flock(file, fcntl.LOCK_SH if mode == "rb" else fcntl.LOCK_EX)
            # The writer that we waited for may have put another file in its place.
            if path.exists() and os.path.samestat(os.fstat(file.fileno()), path.stat()):
                yield file
                return
