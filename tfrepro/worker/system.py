"""Calls into the C library that Python lacks.

Each does nothing where the platform has none, except those that contain a trial: they raise.
"""

import contextlib
import ctypes
import itertools
import os

# Those of a sandbox that a forked trial joins. The first takes effect only through a fork.
NAMESPACES = ("pid", "net", "ipc", "uts", "mnt")

# By gc.freeze(). gc.get_freeze_count() would tell too, but walks through every object.
imports_are_frozen = False

_libc = ctypes.CDLL(None, use_errno=True)
_PR_SET_PDEATHSIG = 1
_PR_CAPBSET_READ = 23
_PR_CAPBSET_DROP = 24
_PR_SET_CHILD_SUBREAPER = 36
_CLONE_NEWUTS = 0x04000000
_CAPABILITY_VERSION_3 = 0x20080522
_M_MMAP_THRESHOLD = -3

# Looked up now, since a child between fork and exec must not enter the dynamic loader.
_prctl = getattr(_libc, "prctl", None)


def die_with_parent(signal_number: int) -> None:
    if _prctl:
        _prctl(_PR_SET_PDEATHSIG, int(signal_number), 0, 0, 0)


def adopt_orphans() -> None:
    if _prctl:
        _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def may_join_namespaces() -> bool:
    """Try a call that needs the same right, which a security module may deny to its holder."""
    return bool(_libc.unshare(_CLONE_NEWUTS) == 0)


def join_namespace(descriptor: int) -> None:
    _check(_libc.setns(descriptor, 0))
    os.close(descriptor)


def drop_capabilities() -> None:
    """For good: no program that is run later gets one back, not even as root."""
    for capability in itertools.count():
        is_held = _libc.prctl(_PR_CAPBSET_READ, capability, 0, 0, 0)
        if is_held < 0:
            break  # the kernel knows no more
        if is_held:
            _check(_libc.prctl(_PR_CAPBSET_DROP, capability, 0, 0, 0))
    header, empty_sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    _check(_libc.capset(header, empty_sets))


def _check(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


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
