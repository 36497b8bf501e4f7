"""Tells the host of each Python function as it first runs, so that a crash loses none."""

import sys
import threading
from types import CodeType, FrameType
from typing import Any, Callable, Dict

from . import entrances, hooks


def start(note: Callable[[Any], None]) -> None:
    seen: Dict[int, CodeType] = {}  # by id, since equal code may lie in two files

    def called(frame: FrameType, event: str, _: Any) -> None:
        code = frame.f_code
        if id(code) not in seen:
            seen[id(code)] = code
            note([code.co_filename, code.co_firstlineno])

    # Unlike a profiler, a tracer that declines the lines is called once for each call.
    threading.settrace(called)
    sys.settrace(called)
    # A py_func runs in a native thread, which `threading` has not started.
    entrances.CALL_PY_FUNCTION.listen(hooks.before(lambda *_: sys.settrace(called)))
