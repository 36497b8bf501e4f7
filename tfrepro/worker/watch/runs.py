"""What the runs of a Session and of a function have in common: a first one, and their input."""

import contextlib
import glob
import importlib
import os
import tempfile
import threading
from typing import Any, Iterator, List

from .. import gauges
from .lines import Line, clock, totals

READS_INPUT = ("IteratorGetNext", "QueueDequeue")  # how the types of such ops begin
LONG_WAIT = 0.003

_SAMPLED_RUNS = (3, 5, 8, 13, 21, 55, 144, 610, 2584, 10946, 46368)


class _Running(threading.local):
    working = 0.0  # seconds in runs so far


thread = _Running()


def note(line: Line, callee: Any, seconds: float, **facts: Any) -> None:
    """Keep the slowest of a line's first runs or long traces, and the quickest repeat of it."""
    thread.working += seconds
    totals["runs"] += 1
    first = line.tally("first")
    first["_runs"] += 1
    if (first["_runs"] <= 4 or facts.get("tracing", 0) > 1) and seconds > first["seconds"]:
        driver = gauges.compiled_by_the_driver() if seconds > 1 else 0
        first.update(facts, seconds=seconds, at=clock.now() - seconds, driver=driver)
        first.update(warm=None, _callee=callee)
    elif callee == first["_callee"]:
        first["warm"] = min(seconds, first["warm"] or seconds)


def is_sampled(line: Line) -> bool:
    """Count a run, and say whether to profile it. Only a profiler sees a graph wait for input."""
    waits = line.tally("waits")
    waits["runs"] += 1
    return waits["runs"] in _SAMPLED_RUNS and waits["_last"] >= LONG_WAIT


def note_a_reading_run(line: Line, seconds: float, *, traced: bool = False) -> None:
    """Add the time of a run that reads input. The one that raises at the input's end counts too."""
    waits = line.tally("waits")
    waits["_last"] = seconds
    if not traced:
        waits["seconds"] += seconds


def note_wait(line: Line, waited: float, seconds: float) -> None:
    if seconds:  # or another thread had paused the clock
        line.tally("waits").setdefault("samples", []).append([waited, seconds])


@contextlib.contextmanager
def profiled(line: Line) -> Iterator[None]:
    """Profile a function's run, unless the release cannot or the program is doing so itself."""
    with tempfile.TemporaryDirectory() as folder:
        profiler = None
        with clock.paused(), contextlib.suppress(Exception):
            module = importlib.import_module("tensorflow.python.profiler.internal._pywrap_profiler")
            profiler = module.ProfilerSession()
            profiler.start(folder, {"python_tracer_level": 0, "device_tracer_level": 0})
        started = clock.now()
        try:
            yield
        finally:
            seconds = clock.now() - started
            with clock.paused(), contextlib.suppress(Exception):
                profiler.export_to_tb()  # type: ignore[union-attr]
                note_wait(line, max(_waits_in(folder)), seconds)


def _waits_in(folder: str) -> List[float]:
    homes = ("tsl", "core")
    root = os.path.dirname(importlib.import_module("tensorflow.core").__path__[0])
    home = next(home for home in homes if glob.glob(f"{root}/{home}/profiler/protobuf/xplane*"))
    xplane = importlib.import_module(f"tensorflow.{home}.profiler.protobuf.xplane_pb2")
    (path,) = glob.glob(os.path.join(folder, "**", "*.xplane.pb"), recursive=True)
    with open(path, "rb") as file:
        planes = xplane.XSpace.FromString(file.read()).planes
    waits = []
    for plane in planes:
        for line in plane.lines:
            for event in line.events:
                if READS_INPUT[0] in plane.event_metadata[event.metadata_id].name:
                    waits.append(event.duration_ps / 1e12)
    return waits
