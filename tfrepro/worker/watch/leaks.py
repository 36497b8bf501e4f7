"""Once something rises steadily along a loop, follows a few of its steps line by line."""

import collections
import gc
import sys
import time
from typing import Any, Counter, Dict, List, Optional

from .. import gauges
from ..growth import late_rise
from ..owners import frames
from . import holders
from .lines import (
    Line,
    Place,
    at_a_point,
    clock,
    guarded,
    line_at,
    own_stack,
    place_of,
    point,
)

_WORTH_A_LOOK = {
    "allocated": 100_000,
    "blocks": 500,
    "resident": 2_000_000,
    "threads": 4,
    "descriptors": 4,
}
_LEAST_STEPS, _MOST_STEPS, _MOST_SECONDS = 3, 100, 0.1

_looks: List["_Look"] = []  # the one that is under way


def listen() -> None:
    at_a_point.append(_consider)


def finish() -> None:
    if _looks:
        _looks[0].finish()


def _consider(line: Line) -> None:
    points = line.series.points
    if len(points) < 9 or _looks or not clock.has_time() or not line.place[0]:
        return
    rises = {name: late_rise([point[name] for point in points]) for name in _WORTH_A_LOOK}
    rising = [name for name, least in _WORTH_A_LOOK.items() if rises[name] >= least]
    latest = points[-1]
    # The lines of one loop share a look, and the next is due when the rise has doubled.
    if not any(abs(latest[name] - _levels[name]) >= rises[name] for name in rising):
        return
    with clock.paused():
        gc.collect()  # garbage is no leak
        latest.update(point(latest["steps"], anew=True))
        _levels.update({name: latest[name] for name in _WORTH_A_LOOK})
        if any(late_rise([point[name] for point in points]) for name in rising):
            _Look(line, rising).start()


_levels = dict.fromkeys(_WORTH_A_LOOK, 0)  # at the last look


class _Look:
    def __init__(self, line: Line, rising: List[str]) -> None:
        names = {"allocated" if name == "resident" else name for name in rising}
        self._line, self._gauges = line, names
        self._census, self._steps = holders.census(), line.series.count
        self._gains: Dict[str, Counter[Any]] = {name: collections.Counter() for name in names}
        self._seen, self._stack = self._steps, own_stack()
        self._place: Optional[Place] = line.place
        self._started, self._started_by_the_wall = clock.now(), time.perf_counter()
        self._trace = self._follow  # one object, which `is` can find again
        self._last, self._allocated = self._read(), gauges.read("allocated")

    def start(self) -> None:
        _looks.append(self)
        if sys.gettrace() is None:  # or a debugger or a coverage tool has the place
            for frame in filter(place_of, frames(sys._getframe())):
                frame.f_trace = self._trace
            sys.settrace(self._trace)
        else:
            at_a_point.append(self._finish_if_due)

    def _read(self) -> Dict[str, int]:
        return {name: gauges.read(name) for name in self._gauges}

    def _charge(self) -> None:
        """Put what was gained down to the line that has just run."""
        now = self._read()
        for name, value in now.items():
            self._gains[name][self._place] += value - self._last[name]
        self._last = now

    def _follow(self, frame: Any, event: str, _: Any) -> Any:
        place = place_of(frame)
        if place and self in _looks:
            with clock.paused():
                self._charge()
                callers = filter(None, map(place_of, frames(frame.f_back)))
                self._place = next(callers, None) if event == "return" else place
        has_stepped, self._seen = self._line.series.count > self._seen, self._line.series.count
        if ((place or has_stepped) and self._finish_if_due()) or not place:
            return None
        if event == "return":
            frame.f_trace = None  # a generator's frame lives on
            return None
        return self._trace

    def _finish_if_due(self, *_: Any) -> bool:
        steps = self._line.series.count - self._steps
        is_long = time.perf_counter() - self._started_by_the_wall > _MOST_SECONDS
        is_over = clock.now() - self._started > 20 * _MOST_SECONDS and not steps
        is_enough = steps >= min(_MOST_STEPS, max(_LEAST_STEPS, self._steps // 4))
        if self not in _looks or is_enough or is_over or (is_long and steps >= _LEAST_STEPS):
            with clock.paused(), guarded():
                self.finish()
        return self not in _looks

    def finish(self) -> None:
        if sys.gettrace() is self._trace:
            sys.settrace(None)
            for frame in frames(sys._getframe()):
                if frame.f_trace is self._trace:
                    frame.f_trace = None
        if self not in _looks:
            return
        _looks.clear()
        at_a_point[:] = [_consider]
        if self._line.series.count > self._steps:
            self._charge()
            self._blame()
            self._note_holders()

    def _blame(self) -> None:
        """Blame the line whose gain is nearest the whole, since temporaries come and go."""
        for name, gains in self._gains.items():
            whole = sum(gains.values())
            near = {p: n for p, n in gains.items() if p and 0 < whole / 5 <= n <= 2 * whole}
            if near:
                place = min(near, key=lambda candidate: abs(near[candidate] - whole))
                blame = line_at(place).tally("blamed", name)
                blame.update(at=clock.now(), times=blame["times"] + 1, stack=self._stack)

    def _note_holders(self) -> None:
        whole = gauges.read("allocated") - self._allocated
        for key, now in holders.census().items():
            before = self._census.get(key)
            if before is None:
                continue
            gained = now["bytes"] - before["bytes"]
            is_the_same_tape = now.get("is") is not None and now["is"] is before.get("is")
            is_longer = now["length"] > before["length"] or (now["length"] == 1 and gained > 0)
            if is_longer or is_the_same_tape:
                name, file = key
                line_at((file, 0)).tally("holders", name).update(
                    kind=now["kind"],
                    length=now["length"],
                    size=now["bytes"],
                    share=gained / max(1, whole),
                    at=clock.now(),
                )
