"""Calls into the C library that Python lacks. Each does nothing where the platform has none."""

import contextlib
import ctypes
import os

_libc = ctypes.CDLL(None)
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_M_MMAP_THRESHOLD = -3

# Looked up now, since a child between fork and exec must not enter the dynamic loader.
_prctl = getattr(_libc, "prctl", None)


def die_with_parent(signal_number: int) -> None:
    if _prctl:
        _prctl(_PR_SET_PDEATHSIG, int(signal_number), 0, 0, 0)


def adopt_orphans() -> None:
    if _prctl:
        _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def flush_c_streams() -> None:
    _libc.fflush(None)


def tame_allocator() -> None:
    """As MALLOC_MMAP_THRESHOLD_=65536: freed blocks go back at once, and do not look leaked."""
    if hasattr(_libc, "mallopt"):
        _libc.mallopt(_M_MMAP_THRESHOLD, 65536)


def return_free_memory() -> None:
    if hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(0)


def move_to_core(number: int) -> None:
    """Move this thread to one of its cores, and leave it free to move on."""
    with contextlib.suppress(AttributeError, OSError):  # Linux only
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, [cores[number % len(cores)]])
        os.sched_setaffinity(0, cores)
