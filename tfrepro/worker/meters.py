"""Quantities that can grow over a loop."""

import contextlib
import gc
import os
import re
import sys
from typing import Callable, Dict, Optional

from . import gauges, gpu, system

Meter = Callable[[], float]


class SkipTest(Exception):
    """The host takes any exception of this name as "untestable", as it does unittest's."""


def install(quantity: str, device: str) -> Meter:
    """Prepare the process for reading a quantity, and give the function that reads it."""
    if quantity == "traces":
        try:
            gauges.trace_count()
        except ImportError:
            raise SkipTest("this release does not trace functions") from None
        return gauges.trace_count
    if quantity in ("rss", "threads") and not os.path.isdir("/proc/self"):
        raise SkipTest(f"{quantity} can be measured on Linux only")
    if quantity == "rss":
        system.tame_allocator()
    meter = _device_memory(device) if quantity == "device_memory" else _METERS[quantity]

    def read() -> float:
        gc.collect()  # garbage is no leak
        return meter()

    return read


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
        if "RssFile" not in now:
            return None
        return max(0, now["VmHWM"] - now["RssFile"] - cls._start)


def _status() -> Dict[str, int]:
    with contextlib.suppress(OSError), open("/proc/self/status") as status:
        sizes = re.findall(r"(\w+):\s+(\d+) kB", status.read())
        return {name: 1024 * int(size) for name, size in sizes}
    return {}


_METERS: Dict[str, Meter] = {
    "rss": gauges.resident_bytes,
    "graph_nodes": gauges.graph_node_count,
    "threads": gauges.thread_count,
    "descriptors": gauges.descriptor_count,
    "objects": gauges.object_count,
}
