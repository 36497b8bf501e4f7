"""What the process holds. Scripts that check for growth get a copy of the gauge that they read."""

import contextlib
import ctypes
import functools
import gc
import os
import sys
from typing import Any, List

from .system import return_free_memory

_FIELDS = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"


class _Heap(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in _FIELDS.split()]


_heap: Any = getattr(ctypes.PyDLL(None), "mallinfo2", None)
if _heap:
    _heap.restype = _Heap


def allocated() -> int:
    """Count the bytes in use. Unlike the resident size, holes in the heap do not add to it."""
    if not _heap:
        return resident()  # glibc before 2.33
    heap = _heap()
    return int(heap.uordblks + heap.hblkhd)


def blocks() -> int:
    """Count Python's small objects, which it allocates by itself."""
    return sys.getallocatedblocks()


def resident() -> int:
    """Count the resident bytes, but for libraries, whose pages come in as they are used."""
    with open("/proc/self/statm", "rb", buffering=0) as statm:
        pages, of_files = map(int, statm.read().split()[1:3])
    return (pages - of_files) * os.sysconf("SC_PAGE_SIZE")


def resident_bytes() -> int:
    return_free_memory()  # what the allocator keeps is no leak
    return resident()


def thread_count() -> int:
    return len(os.listdir("/proc/self/task"))


def descriptor_count() -> int:
    return len(os.listdir("/dev/fd"))


def object_count() -> int:
    return len(gc.get_objects())


def graph_node_count() -> int:
    """Count the operations of all live graphs: a loop may fill one, or pile up many."""
    ops = sys.modules["tensorflow.python.framework.ops"]
    graphs = {thing for thing in gc.get_objects() if ops.Graph in type(thing).__mro__}
    return sum(len(graph.get_operations()) for graph in graphs | {ops.get_default_graph()})


def trace_count() -> int:
    """Count the functions that were traced since this was first called."""
    from tensorflow.python.framework import func_graph

    if not hasattr(func_graph, "traces_so_far"):
        trace = func_graph.func_graph_from_py_func

        @functools.wraps(trace)
        def counted(*args: Any, **kwargs: Any) -> Any:
            func_graph.traces_so_far += 1
            return trace(*args, **kwargs)

        func_graph.traces_so_far = 0
        func_graph.func_graph_from_py_func = counted
    return int(func_graph.traces_so_far)


_GAUGES = {
    "allocated": allocated,
    "blocks": blocks,
    "resident": resident,
    "threads": thread_count,
    "descriptors": descriptor_count,
}


def read(name: str) -> int:
    """Read a gauge. Give 0 where the platform does not tell, so that the program goes on."""
    with contextlib.suppress(OSError):
        return _GAUGES[name]()
    return 0


_cache_sizes: List[int] = []


def compiled_by_the_driver() -> int:
    """Count the bytes that CUDA's compute cache has gained since the last call."""
    cache = os.environ.get("CUDA_CACHE_PATH") or os.path.expanduser("~/.nv/ComputeCache")
    files = (os.path.join(folder, name) for folder, _, names in os.walk(cache) for name in names)
    with contextlib.suppress(OSError):
        _cache_sizes[:] = [*_cache_sizes[-1:], sum(map(os.path.getsize, files))]
        return max(0, _cache_sizes[-1] - _cache_sizes[0])
    return 0
