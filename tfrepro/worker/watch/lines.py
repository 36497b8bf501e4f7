"""The user's lines that call TensorFlow. One that is called again and again is in a loop."""

import collections
import contextlib
import math
import os
import sys
import tempfile
import threading
import time
import traceback
from types import FrameType
from typing import Any, Callable, Counter, Dict, Iterator, List, Optional, Set, Tuple

from .. import gauges, hooks, owners
from ..owners import frames

Place = Tuple[str, int]
Tally = Dict[str, Any]

_LIBRARY, _OWN, _GENERATED = range(3)
_GAUGES = (("resident", "threads", "descriptors"), ("allocated", "blocks"))
_READINGS_SHARE = 0.05  # of the time, at most, for each of those
_FREE_READINGS = 0.015  # seconds that come on top, for a program that is over at once
_POINTS, _HABIT = 32, 6
_RAISED = object()

LINES: Dict[Place, "Line"] = {}
totals: Counter[str] = collections.Counter()  # of graph_ops, traces, variables and runs
faults: List[str] = []  # the first
at_a_new_line: List[Callable[[], None]] = []
at_a_point: List[Callable[["Line"], object]] = []

_kinds: Dict[str, int] = {}
_libraries: Set[str] = set()  # these two spare the hot path a call
_plainly_own: Set[str] = set()
_source_maps: Dict[str, Any] = {}
_readings: Dict[str, int] = {}
_spent: Dict[Any, float] = collections.defaultdict(float)
_due: Dict[Any, float] = {}
_costs: Dict[Any, float] = {}  # they rise slowly, since a wait for the GIL is no cost


class Clock:
    """The program's time: it stands still while the watcher does something long."""

    def reset(self) -> None:
        self.started, self.spent, self.is_stopped = time.perf_counter(), 0.0, False
        self._pausing, self._paused_at = threading.Lock(), math.inf

    def now(self) -> float:
        return min(time.perf_counter() - self.started - self.spent, self._paused_at)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the clock.

        A pause that begins within another, of any thread, is a part of that one.
        """
        if not self._pausing.acquire(blocking=False):
            yield
            return
        try:
            self._paused_at = self.now()
            yield
        finally:
            self.spent = time.perf_counter() - self.started - self.now()
            self._paused_at = math.inf
            self._pausing.release()

    def has_time(self) -> bool:
        return self.spent < 0.4 + 0.08 * self.now()


clock = Clock()


class Series:
    """Evenly spaced points of a run of any length: when it is full, every other one goes."""

    def __init__(self, most: int) -> None:
        self.points: List[Tally] = []
        self.count, self.stride, self._most = 0, 1, most

    def is_due(self) -> bool:
        self.count += 1
        return not self.count % self.stride

    def add(self, point: Tally) -> None:
        self.points.append(point)
        if len(self.points) == self._most:
            self.points, self.stride = self.points[1::2], 2 * self.stride


def point(steps: int, anew: bool = False) -> Tally:
    """Read the gauges. Walking the heap takes up to milliseconds, so a recent reading may do."""
    for names in _GAUGES:
        now = time.perf_counter()
        if anew or now >= _due.get(names, 0):
            _readings.update({name: gauges.read(name) for name in names})
            cost = _costs[names] = min(time.perf_counter() - now, 2 * _costs.get(names, 0.0002))
            _spent[names] += cost
            if _spent[names] > _FREE_READINGS:
                _due[names] = now + cost / _READINGS_SHARE
    return {"steps": steps, "time": clock.now(), **_readings, **totals}


class Line:
    """One of the user's lines, with its steps and its tallies."""

    def __init__(self, place: Place) -> None:
        self.place, self.series = place, Series(_POINTS)
        self.reached, self.has_run = sys.maxsize, False  # in this step: the bytecode, and a graph
        self.ops: Set[str] = set()  # the types that it ran eagerly, or added to a graph
        self.tallies: Dict[Tuple[str, str], Tally] = {}  # a name with `_` stays in the worker

    def step(self) -> None:
        self.has_run = False
        if self.series.is_due() and not clock.is_stopped:
            self.series.add(point(self.series.count))
            with guarded():
                for listener in at_a_point:
                    listener(self)

    def tally(self, topic: str, name: str = "") -> Tally:
        found = self.tallies.get((topic, name))
        if found is None:
            found = self.tallies[topic, name] = collections.defaultdict(int)
        return found

    def describe(self) -> Tally:
        file, number = self.place
        described: Tally = {"file": file, "line": number, "ops": list(self.ops)}
        described.update(steps=self.series.count, points=list(self.series.points))
        for (topic, name), tally in list(self.tallies.items()):
            public = {k: v for k, v in list(tally.items()) if not k.startswith("_")}
            described.setdefault(topic, []).append(dict(public, name=name))
        return described


def line_at(place: Place) -> Line:
    line = LINES.get(place)
    if line is None:
        line = LINES[place] = Line(place)
        for listener in at_a_new_line:
            listener()
    return line


def _visited(*_: Any) -> None:
    """Mark a frame, as its tracer. A reference to the frame would keep its tensors alive."""


def visit(is_a_run: bool = False) -> Line:
    """Find the user's line, and count a step if the program has come round to it again.

    One call of `fit` holds many steps, so a second run of a graph on one line is a step too.
    """
    frame: Any = sys._getframe(1)
    outer, place = frame.f_back, None
    while outer is not None:
        file = outer.f_code.co_filename
        if file not in _libraries:
            place = (file, outer.f_lineno) if file in _plainly_own else place_of(outer)
            if place:
                break
        frame, outer = outer, outer.f_back
    line = LINES.get(place) or line_at(place or ("", 0))  # type: ignore[arg-type]
    is_a_step = is_a_run and line.has_run
    if frame.f_trace is not _visited:
        frame.f_trace = _visited
        last, line.reached = line.reached, outer.f_lasti if outer else 0
        is_a_step = is_a_step or line.reached <= last
    if is_a_step:
        line.step()
    if is_a_run:
        line.has_run = True
    return line


def own_stack() -> Tuple[Place, ...]:
    """List the user's running lines, from the outermost to the innermost."""
    return tuple(filter(None, map(place_of, frames(sys._getframe()))))[::-1]


def place_of(frame: FrameType) -> Optional[Place]:
    file = frame.f_code.co_filename
    kind = _kind_of(file)
    if kind == _OWN:
        is_made_up = file == "<string>" and frame.f_globals.get("__name__") != "__main__"
        return None if is_made_up else (file, frame.f_lineno)
    return _before_autograph(frame) if kind == _GENERATED else None


def is_own(file: Any) -> bool:
    return isinstance(file, str) and _kind_of(file) == _OWN


def _kind_of(file: str) -> int:
    if file not in _kinds:
        folder, name = os.path.split(file)
        _kinds[file] = _LIBRARY if owners.is_library(file) else _OWN
        if folder == tempfile.gettempdir() and name.startswith(("tmp", "__autograph")):
            _kinds[file] = _GENERATED
        if _kinds[file] == _LIBRARY:
            _libraries.add(file)
        elif _kinds[file] == _OWN and file != "<string>":
            _plainly_own.add(file)
    return _kinds[file]


def _before_autograph(frame: FrameType) -> Optional[Place]:
    file = frame.f_code.co_filename
    if file not in _source_maps:
        calls = (outer for outer in frames(frame) if outer.f_code.co_name == "converted_call")
        converted = next((call.f_locals.get("converted_f") for call in calls), None)
        origins = getattr(converted, "ag_source_map", {}).items()
        found = {at[1]: (o.loc.filename, o.loc.lineno) for at, o in origins if at[0] == file}
        if not found:
            return None
        _source_maps[file] = found
    place = _source_maps[file].get(frame.f_lineno)
    return place if place and is_own(place[0]) else None


def start_over(tally: Tally, repeats: int) -> None:
    """Forget a few repeats when a new era begins: those of many eras do not add up to a habit."""
    if repeats < _HABIT:
        tally.clear()


def era() -> Any:
    """Tell which model and which test are under way. What is done once in each is no loop."""
    return totals["variables"], os.environ.get("PYTEST_CURRENT_TEST")


def library(name: str) -> Any:
    """Return a module of `tensorflow.python`, or None if the release has not loaded it."""
    return sys.modules.get("tensorflow.python." + name)


def note_fault() -> None:
    """Keep the watcher's own exception from the program, and tell the host."""
    faults[:] = faults or [traceback.format_exc(limit=-1).partition("\n")[2].strip()]


@contextlib.contextmanager
def guarded() -> Iterator[None]:
    try:
        yield
    except Exception:
        note_fault()


def watching(around: Callable[..., Any]) -> hooks.Listener:
    """Make a listener of `around(original, args, kwargs)`, whose faults spare the program."""

    def listener(original: Any) -> Callable[..., Any]:
        def watched(*args: Any, **kwargs: Any) -> Any:
            if clock.is_stopped:
                return original(*args, **kwargs)
            results = []

            def call(*args: Any, **kwargs: Any) -> Any:
                results.append(_RAISED)
                results[0] = original(*args, **kwargs)
                return results[0]

            try:
                return around(call, args, kwargs)
            except Exception:
                if results and results[0] is _RAISED:
                    raise
                note_fault()
            return results[0] if results else original(*args, **kwargs)

        return watched

    return listener
