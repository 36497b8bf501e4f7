"""What the process holds, and whether it rises."""

import contextlib
import ctypes
import os
import sys
from typing import Any, List, Sequence

_FIELDS = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"


class _Heap(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in _FIELDS.split()]


_heap: Any = getattr(ctypes.PyDLL(None), "mallinfo2", None)
if _heap:
    _heap.restype = _Heap


def allocated() -> int:
    """Bytes in use. Unlike the resident size, it does not rise with a heap that has holes."""
    if not _heap:
        return resident()  # glibc before 2.33
    heap = _heap()
    return int(heap.uordblks + heap.hblkhd)


def blocks() -> int:
    """Python's small objects, which it allocates by itself."""
    return sys.getallocatedblocks()


def resident() -> int:
    """Pages of TensorFlow's libraries come in as they are first used, and do not count."""
    with open("/proc/self/statm", "rb", buffering=0) as statm:
        pages, of_files = map(int, statm.read().split()[1:3])
    return (pages - of_files) * os.sysconf("SC_PAGE_SIZE")


def threads() -> int:
    return len(os.listdir("/proc/self/task"))


def descriptors() -> int:
    return len(os.listdir("/dev/fd"))


_GAUGES = {each.__name__: each for each in (allocated, blocks, resident, threads, descriptors)}


def read(name: str) -> int:
    """Gives 0 where the platform does not tell, so that a watched program goes on."""
    with contextlib.suppress(OSError):
        return _GAUGES[name]()
    return 0


_cache_sizes: List[int] = []


def compiled_by_the_driver() -> int:
    """Bytes that CUDA's compute cache has gained since the last call."""
    cache = os.environ.get("CUDA_CACHE_PATH") or os.path.expanduser("~/.nv/ComputeCache")
    files = (os.path.join(folder, name) for folder, _, names in os.walk(cache) for name in names)
    with contextlib.suppress(OSError):
        _cache_sizes[:] = [*_cache_sizes[-1:], sum(map(os.path.getsize, files))]
        return max(0, _cache_sizes[-1] - _cache_sizes[0])
    return 0


def later_half(count: int) -> int:
    """Where it begins, among `count` readings."""
    return count // 2


def steady_rise(values: Sequence[float]) -> float:
    """How far they rose in their later half, or 0 if that was by a leap or in waves.

    Either each quarter of the half does its part, or most readings do: a collection of garbage
    makes a dip in a real leak too, but not back to where it began.
    """
    half = values[later_half(len(values)) :]
    if len(half) < 5 or half[-1] <= half[0]:
        return 0
    rise, last = half[-1] - half[0], len(half) - 1
    ends = [half[round(last * quarter / 4)] for quarter in range(5)]
    by_quarters = all(b - a >= rise / 12 for a, b in zip(ends, ends[1:]))
    gains = sorted(b - a for a, b in zip(half, half[1:]))
    by_readings = last >= 7 and gains[last // 4] > 0 and 0.5 <= gains[last // 2] * last / rise <= 3
    stays_up = min(half[last // 2 :]) > half[0]
    return rise if by_quarters or (by_readings and stays_up) else 0
