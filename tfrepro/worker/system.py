"""Calls into the C library that Python lacks.

Each does nothing where the platform has none, except those that contain a trial: they raise.
"""

import contextlib
import ctypes
import os
import shutil
from typing import Any, Optional, Sequence

# By gc.freeze(). gc.get_freeze_count() would tell too, but walks through every object.
imports_are_frozen = False

libc = ctypes.CDLL(None, use_errno=True)
_PR_SET_PDEATHSIG = 1
_PR_CAPBSET_DROP = 24
_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION_3 = 0x20080522
_M_MMAP_THRESHOLD = -3
_O_PATH = 0o10000000  # Pythons that were built for old systems lack os.O_PATH

# Looked up now, since a child between fork and exec must not enter the dynamic loader.
_prctl = getattr(libc, "prctl", None)


def die_with_parent(signal_number: int) -> None:
    if _prctl:
        _prctl(_PR_SET_PDEATHSIG, int(signal_number), 0, 0, 0)


def adopt_orphans() -> None:
    if _prctl:
        _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def forbid_new_privileges() -> None:
    checked(libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "no_new_privs")


def drop_capabilities(unwanted: Optional[Sequence[int]]) -> None:
    """Give up these, or all. Where it may, it also keeps programs from getting them back."""
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    checked(libc.capget(header, sets), "capabilities")
    for capability in range(64) if unwanted is None else unwanted:
        libc.prctl(_PR_CAPBSET_DROP, capability, 0, 0, 0)
        half, bit = divmod(capability, 32)
        for index in range(3 * half, 3 * half + 3):  # effective, permitted and inheritable
            sets[index] &= ~(1 << bit)
    checked(libc.capset(header, sets), "capabilities")


def locate(path: Any, flags: int = 0) -> int:
    """Open a descriptor that only stands for the path, and needs no right to read it."""
    return os.open(path, _O_PATH | flags)


def syscall(number: int, *arguments: Any) -> int:
    widened = [ctypes.c_long(item) if isinstance(item, int) else item for item in arguments]
    return int(libc.syscall(ctypes.c_long(number), *widened))


def checked(result: int, subject: str) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{subject}: {os.strerror(ctypes.get_errno())}")
    return result


def remove_tree(folder: str) -> None:
    """Remove it whole, also where a trial or an overlay has left a folder without permissions."""
    with contextlib.suppress(RecursionError):
        for parent, folders, _ in os.walk(folder):
            for path in (os.path.join(parent, name) for name in folders):
                if not (os.access(path, os.R_OK | os.W_OK | os.X_OK) or os.path.islink(path)):
                    with contextlib.suppress(OSError):
                        os.chmod(path, 0o700)
        shutil.rmtree(folder, ignore_errors=True)


def flush_c_streams() -> None:
    libc.fflush(None)


def tame_allocator() -> None:
    """Act as MALLOC_MMAP_THRESHOLD_=65536 does, so that freed blocks do not look leaked."""
    if hasattr(libc, "mallopt"):
        libc.mallopt(_M_MMAP_THRESHOLD, 65536)


def return_free_memory() -> None:
    if hasattr(libc, "malloc_trim"):
        libc.malloc_trim(0)


def move_to_core(number: int) -> None:
    """Move this thread to one of its cores, and leave it free to move on."""
    with contextlib.suppress(AttributeError, OSError):  # Linux only
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, [cores[number % len(cores)]])
        os.sched_setaffinity(0, cores)
