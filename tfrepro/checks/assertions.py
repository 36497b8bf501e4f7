"""Plain stand-ins for the `expect` fixture, for a report's script or a fuzzer's finding.

They are short since a maintainer must read them. They have no error rates of their own: the real
assertion has shown the bug before one of these is written.
"""

import gc
import statistics
import time
from typing import Any, Callable, Optional

from ..worker.growth import steady_rise
from .arrays import difference

Step = Callable[[], Any]
Reader = Callable[[], float]


def seconds(step: Step, clock: Reader = time.perf_counter) -> float:
    started = clock()
    result = step()
    getattr(result, "numpy", lambda: None)()  # waits for the device
    return clock() - started


def assert_not_slower(step: Step, than: Step, factor: float) -> None:
    rounds = [(seconds(step), seconds(than)) for _ in range(13)][2:]  # two to warm up
    slow, fast = map(statistics.median, zip(*rounds))
    assert slow <= factor * fast, f"{slow:.3g} s against {fast:.3g} s: {slow / fast:.1f} times"


def assert_no_slow_start(step: Step, factor: float, floor: float) -> None:
    first, later = seconds(step), statistics.median(seconds(step) for _ in range(3))
    assert first <= max(floor, factor * later), f"first {first:.3g} s, later {later:.3g} s"


def assert_repeatable(set_up: Callable[[], Step], runs: int, tolerance: float) -> None:
    first = set_up()()
    for run in range(2, runs + 1):
        differs = difference(set_up()(), first, tolerance)
        assert not differs, f"run {run} against run 1: {differs}"


def assert_steady_time(
    step: Step, steps: int, warmup: int, factor: float, clock: Reader = time.perf_counter
) -> None:
    count = max(steps, 3)
    times = [seconds(step, clock) for _ in range(warmup + count)][warmup:]
    thirds = [times[count * third // 3 : count * (third + 1) // 3] for third in range(3)]
    rises = steady_rise([statistics.median(third) for third in thirds])
    early, late = statistics.median(times[: count // 8 + 1]), min(times[-(count // 8 + 1) :])
    assert late <= factor * early or not rises, f"step grows from {early:.3g} to {late:.3g} s"


def assert_steady(
    step: Step, read: Optional[Reader], steps: int, warmup: int, per_step: float
) -> None:
    half, levels = (steps + 1) // 2, []
    for count in (warmup, half, half):
        for _ in range(count):
            result = step()
        gc.collect()
        levels.append(read() if read else result)
    growth = steady_rise(levels) / (2 * half)
    name = read.__name__ if read else "the result"
    assert growth <= per_step, f"{name} grows by {growth:.4g} with each step"


def device_bytes() -> int:
    import tensorflow as tf

    device = "GPU:0" if tf.config.list_logical_devices("GPU") else "CPU:0"
    return int(tf.config.experimental.get_memory_info(device)["current"])


class approx:
    """A value that equals those near it. One number stands for an array of any shape."""

    __array_ufunc__ = None  # so that an array leaves the comparison to this class

    def __init__(self, expected: Any, rel: float = 1e-6, abs: float = 1e-12) -> None:
        self.expected, self.rel, self.abs = expected, rel, abs

    def __eq__(self, found: Any) -> bool:
        import numpy as np

        fits = np.shape(self.expected) in ((), np.shape(found))
        return fits and bool(np.allclose(found, self.expected, self.rel, self.abs))
