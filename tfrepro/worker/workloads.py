"""The requests that a trial answers about a case's repro.py. Each public method is one."""

import os
import time
from typing import Any, Callable, Dict, List, Optional

from . import gpu, meters, observer, scripts, system


class Session:
    """A trial's loaded script, whose functions the host calls, times and measures."""

    _step: Callable[[], Any]
    _read: Callable[[], float]

    def __init__(self) -> None:
        self._result: Any = None

    def load(self, path: str) -> None:
        self._module = scripts.create_module(path, os.path.splitext(os.path.basename(path))[0])
        observer.start(awaits_a_call=False)  # a case's test says what counts
        scripts.execute(self._module)

    def call(self, name: str, args: List[Any], kwargs: Dict[str, Any]) -> Any:
        return getattr(self._module, name)(*args, **kwargs)

    def watch(self, quantity: str, device: str) -> None:
        """Choose what `advance` reads. It comes before `prepare`, as some meters need a hook."""
        if quantity == "result":
            self._read = lambda: self._result
        else:
            self._read = meters.install(quantity, device)

    def prepare(self, name: str, args: List[Any], kwargs: Dict[str, Any], device: str) -> bool:
        """Set a workload up, and tell whether it gave a step."""
        self._step = self.call(name, args, kwargs)
        self._on_gpu = device == "gpu"
        return callable(self._step)

    def step(self) -> Any:
        return self._step()

    def time(self, steps: int) -> List[float]:
        return [self._time_a_step() for _ in range(steps)]

    def sample(self, core: int, at_least: float) -> float:
        """Time as many steps as fill `at_least` seconds, from that core, and give the median."""
        system.move_to_core(core)
        end = time.perf_counter() + at_least
        seconds = [self._time_a_step()]
        while time.perf_counter() < end:
            seconds.append(self._time_a_step())
        return sorted(seconds)[(len(seconds) - 1) // 2]

    def _time_a_step(self) -> float:
        started = time.perf_counter()
        self._complete(self._step())
        return time.perf_counter() - started

    def advance(self, steps: int) -> float:
        """Run this many more steps, and read the meter."""
        for _ in range(steps):
            self._result = self._step()
        return float(self._read())

    def peak_memory(self) -> Optional[int]:
        return meters.PeakMemory.read()

    def _complete(self, result: Any) -> None:
        """Wait for work that the step has only queued. Session.run has waited already."""
        _fetch(result)
        if self._on_gpu:
            gpu.wait_for_eager_ops()


def _fetch(result: Any) -> None:
    if isinstance(result, (list, tuple, dict)):
        for item in result.values() if isinstance(result, dict) else result:
            _fetch(item)
    elif type(result).__name__ == "EagerTensor" and result.dtype.name not in (
        "variant",
        "resource",
    ):
        getattr(result, "_numpy", result.numpy)()  # the private one makes no copy
