"""Quantities that can grow over a loop."""

import contextlib
import functools
import gc
import importlib
import os
import re
import sys
from typing import Any, Callable, Dict, Optional

from . import gauges, gpu, system

Meter = Callable[[], float]


class SkipTest(Exception):
    """The host takes any exception of this name as "untestable", as it does unittest's."""


def install(quantity: str, device: str) -> Meter:
    if quantity == "traces":
        return _count_traces()
    if quantity in ("rss", "threads") and not os.path.isdir("/proc/self"):
        raise SkipTest(f"{quantity} can be measured on Linux only")
    if quantity == "rss":
        system.tame_allocator()
    meter = _device_memory(device) if quantity == "device_memory" else _METERS[quantity]

    def read() -> float:
        gc.collect()  # garbage is no leak
        return meter()

    return read


def _rss() -> float:
    system.return_free_memory()
    return gauges.resident()


def _device_memory(device: str) -> Meter:
    """Count the bytes in use in this process's allocator, which no other process can change."""
    name = f"{device.upper()}:0"
    is_proved = False

    def read() -> float:
        nonlocal is_proved
        if not is_proved:  # only now, since it starts the runtime, which a workload may configure
            _prove_the_allocator_counts(name)
            is_proved = True
        return _bytes_in_use(name)

    return read


def _prove_the_allocator_counts(name: str) -> None:
    """Plant a small tensor. The CPU's usual allocators give 0, or count only large ones."""
    tf = sys.modules["tensorflow"]
    before = _bytes_in_use(name)
    with tf.device(name):
        planted = tf.fill([64], 1.0)
    if _bytes_in_use(name) - before < planted.numpy().nbytes:
        raise SkipTest(
            f"device_memory cannot be measured: the allocator of {name} does not count each "
            "tensor. A CPU's does with TF_CPU_ALLOCATOR_USE_BFC=true and TF_ENABLE_ONEDNN_OPTS=0"
        )


def _bytes_in_use(name: str) -> int:
    tf = sys.modules["tensorflow"]
    try:
        memory_info = tf.config.experimental.get_memory_info
    except AttributeError:
        raise SkipTest("device_memory cannot be measured before TensorFlow 2.5") from None
    if not tf.executing_eagerly():
        raise SkipTest("device_memory cannot be measured with eager execution disabled")
    gpu.wait_for_eager_ops()
    try:
        return int(memory_info(name)["current"])
    except ValueError as error:
        raise SkipTest(f"device_memory cannot be measured: {error}") from None


class PeakMemory:
    """How far the memory that no file backs has risen since `reset`. None outside Linux."""

    _start = 0

    @classmethod
    def reset(cls) -> None:
        with contextlib.suppress(OSError), open("/proc/self/clear_refs", "w") as file:
            file.write("5")  # forgets the high-water mark
        cls._start = _status().get("RssAnon", 0)

    @classmethod
    def read(cls) -> Optional[int]:
        now = _status()
        return max(0, now["VmHWM"] - now["RssFile"] - cls._start) if "RssFile" in now else None


def _status() -> Dict[str, int]:
    with contextlib.suppress(OSError), open("/proc/self/status") as status:
        sizes = re.findall(r"(\w+):\s+(\d+) kB", status.read())
        return {name: 1024 * int(size) for name, size in sizes}
    return {}


def _graph_nodes() -> float:
    """The operations of all live graphs: a loop may fill one, or pile up many."""
    ops = sys.modules["tensorflow.python.framework.ops"]
    graphs = {each for each in gc.get_objects() if ops.Graph in type(each).__mro__}
    return sum(len(graph.get_operations()) for graph in graphs | {ops.get_default_graph()})


def _count_traces() -> Meter:
    try:
        module: Any = importlib.import_module("tensorflow.python.framework.func_graph")
    except ImportError:
        raise SkipTest("this release does not trace functions") from None
    trace = module.func_graph_from_py_func
    count = 0

    @functools.wraps(trace)
    def counted(*args: Any, **kwargs: Any) -> Any:
        nonlocal count
        count += 1
        return trace(*args, **kwargs)

    module.func_graph_from_py_func = counted
    return lambda: count


_METERS: Dict[str, Meter] = {
    "rss": _rss,
    "graph_nodes": _graph_nodes,
    "threads": gauges.threads,
    "descriptors": gauges.descriptors,
    "objects": lambda: len(gc.get_objects()),
}
