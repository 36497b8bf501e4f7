"""Watches a program for `diagnose`. It counts and times by the user's line, and judges nothing."""

import _thread
import atexit
import gc
import os
import time
from typing import Any, Callable, Dict, List, Optional

from .. import gauges
from . import eager, functions, kept, leaks, lines, sessions, triggers

_BEAT = 0.05  # seconds between two looks at the clock


def start(
    note: Callable[[Any], None],
    folder: str,
    imported_after: float,
    seconds: Optional[float],
    conditions: List[Dict[str, Any]],
) -> None:
    """Report now and then, so that a crash loses little, and in full at the end or at `seconds`."""
    # Our own collections then pass over the libraries. Python 3.6 can only be rid of their garbage.
    getattr(gc, "freeze", gc.collect)()
    lines.clock.reset()
    gauges.compiled_by_the_driver()
    triggers.listen(conditions)
    for module in (eager, functions, sessions, kept, leaks):
        module.listen()
    timeline, pid = lines.Series(200), os.getpid()

    def report(end: Optional[str]) -> None:
        if os.getpid() != pid:
            return
        elapsed = lines.clock.now()
        if end:
            lines.clock.is_stopped = True
            with lines.guarded():
                leaks.finish()
                kept.review()
        seen = [line.describe() for line in list(lines.LINES.values())]
        whole = {"pid": pid, "folder": folder, "end": end, "seconds": elapsed}
        whole.update(imported_after=imported_after, faults=lines.faults)
        note({**whole, "lines": seen, "timeline": [*timeline.points, lines.point(0)]})

    def beat() -> None:
        due = 1.0
        while not lines.clock.is_stopped:
            time.sleep(_BEAT)
            if timeline.is_due():
                timeline.add(lines.point(timeline.count))
            elapsed = time.perf_counter() - lines.clock.started
            if seconds is not None and elapsed >= seconds:
                report("stopped")
            elif elapsed >= due:
                due = elapsed + min(max(1.0, elapsed / 10), 10)
                report(None)

    atexit.register(report, "ended")
    _thread.start_new_thread(beat, ())  # `threading` does not list it, and nothing waits for it
