"""What the process holds. Each reading is 0 where the platform does not tell."""

import contextlib
import ctypes
import functools
import os
from typing import Any, Callable, List, Sequence

_FIELDS = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"


class _Heap(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in _FIELDS.split()]


_heap: Any = getattr(ctypes.PyDLL(None), "mallinfo2", None)
if _heap:
    _heap.restype = _Heap


def _or_zero(read: Callable[[], int]) -> Callable[[], int]:
    @functools.wraps(read)
    def reading() -> int:
        with contextlib.suppress(OSError):
            return read()
        return 0

    return reading


def allocated() -> int:
    """Bytes in use. Unlike the resident size, it does not rise with a heap that has holes."""
    if not _heap:
        return resident()  # glibc before 2.33
    heap = _heap()
    return int(heap.uordblks + heap.hblkhd)


@_or_zero
def resident() -> int:
    with open("/proc/self/statm", "rb", buffering=0) as statm:
        pages, of_files = map(int, statm.read().split()[1:3])
    return (pages - of_files) * os.sysconf("SC_PAGE_SIZE")


@_or_zero
def threads() -> int:
    return os.stat("/proc/self/task").st_nlink - 2


@_or_zero
def descriptors() -> int:
    return len(os.listdir("/dev/fd"))


_cache_sizes: List[int] = []


@_or_zero
def compiled_by_the_driver() -> int:
    """Bytes that CUDA's compute cache has gained since the last call."""
    cache = os.environ.get("CUDA_CACHE_PATH") or os.path.expanduser("~/.nv/ComputeCache")
    files = (os.path.join(folder, name) for folder, _, names in os.walk(cache) for name in names)
    _cache_sizes[:] = [*_cache_sizes[-1:], sum(map(os.path.getsize, files))]
    return max(0, _cache_sizes[-1] - _cache_sizes[0])


def later_half(count: int) -> List[int]:
    """Five evenly spaced indices into `count` readings, of which the last is the last."""
    return [round((count - 1) * eighth / 8) for eighth in range(4, 9)] if count > 8 else []


def steady_rise(values: Sequence[float]) -> float:
    """How far they rose in their later half, or 0 unless each quarter of that did its part."""
    ends = [values[index] for index in later_half(len(values))]
    rise = ends[-1] - ends[0] if ends else 0
    return rise if all(b - a >= rise / 12 > 0 for a, b in zip(ends, ends[1:])) else 0
