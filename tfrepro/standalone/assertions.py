"""Plain stand-ins for the `expect` fixture. A report's script gets a copy of those that it needs.

They run on Python 3.6, and are short since a maintainer must read them. The error rates are those
of the real assertion, which has shown the bug before one of these is written.
"""

import ctypes
import gc
import os
import statistics
import time
from typing import Any, Callable

import numpy as np

Step = Callable[[], Any]


def seconds(step: Step) -> float:
    started = time.perf_counter()
    result = step()
    getattr(result, "numpy", lambda: None)()  # waits for the device
    return time.perf_counter() - started


def assert_not_slower(step: Step, than: Step, factor: float) -> None:
    rounds = [(seconds(step), seconds(than)) for _ in range(13)][2:]  # two to warm up
    slow, fast = map(statistics.median, zip(*rounds))
    assert slow <= factor * fast, f"{slow:.3g} s against {fast:.3g} s: {slow / fast:.1f} times"


def assert_no_slow_start(step: Step, factor: float, floor: float) -> None:
    first, later = seconds(step), statistics.median(seconds(step) for _ in range(3))
    assert first <= max(floor, factor * later), f"first {first:.3g} s, later {later:.3g} s"


def assert_repeatable(set_up: Callable[[], Step], runs: int, tolerance: float) -> None:
    first = set_up()()
    for _ in range(runs - 1):
        np.testing.assert_allclose(set_up()(), first, rtol=tolerance)


def assert_steady_time(step: Step, steps: int, warmup: int, factor: float) -> None:
    times = [seconds(step) for _ in range(warmup + steps)][warmup:]
    early, late = min(times[: steps // 8 + 1]), min(times[-(steps // 8 + 1) :])
    assert late <= factor * early, f"a step takes {early:.3g} s at first, then {late:.3g} s"


def assert_steady(
    step: Step, read: Callable[[Any], float], steps: int, warmup: int, per_step: float
) -> None:
    readings = []
    for count in (warmup, steps):
        for _ in range(count):
            result = step()
        gc.collect()
        readings.append(read(result))
    growth = (readings[1] - readings[0]) / steps
    assert growth <= per_step, f"{read.__name__} grows by {growth:.4g} with each step"


def step_result(result: float) -> float:
    return result


def resident_bytes(_: object) -> int:
    ctypes.CDLL(None).malloc_trim(0)  # memory that the allocator keeps is no leak
    with open("/proc/self/statm") as statm:
        resident, file_backed = map(int, statm.read().split()[1:3])
    return (resident - file_backed) * os.sysconf("SC_PAGE_SIZE")


def device_bytes(_: object) -> int:
    import tensorflow as tf

    device = "GPU:0" if tf.config.list_logical_devices("GPU") else "CPU:0"
    return int(tf.config.experimental.get_memory_info(device)["current"])


def graph_node_count(_: object) -> int:
    from tensorflow.python.framework.ops import Graph

    graphs = [each for each in gc.get_objects() if Graph in type(each).__mro__]
    return sum(len(graph.get_operations()) for graph in graphs)


def trace_count(_: object) -> int:
    from tensorflow.python.framework import func_graph

    if not hasattr(func_graph, "traced"):
        func_graph.traced, trace = [], func_graph.func_graph_from_py_func

        def counted(*args: Any, **kwargs: Any) -> Any:
            func_graph.traced.append(1)
            return trace(*args, **kwargs)

        func_graph.func_graph_from_py_func = counted
    return len(func_graph.traced)


def thread_count(_: object) -> int:
    return len(os.listdir("/proc/self/task"))


def descriptor_count(_: object) -> int:
    return len(os.listdir("/dev/fd"))


def object_count(_: object) -> int:
    return len(gc.get_objects())


class approx:
    def __init__(self, expected: Any, rel: float = 1e-6, abs: float = 1e-12) -> None:
        self.expected, self.rel, self.abs = expected, rel, abs

    def __eq__(self, found: Any) -> bool:
        return bool(np.allclose(found, self.expected, rtol=self.rel, atol=self.abs))
