"""Sees whether the program calls TensorFlow, and which of its own lines it runs until then.

A tracer sees every function, but slows Python down. So it runs only from the start, and from each
thing that the program misses, until the next call of TensorFlow. If that call is long in coming,
the tracer gives way to hooks on the places that every op passes, which go once one is reached.
"""

import contextlib
import inspect
import re
import sys
import threading
from types import FrameType
from typing import Any, Iterator, List, Optional, Set

from . import entrances, events, hooks, owners

_MOST_STEPS = 20000  # of the tracer at a time: about 10 ms
_MOST_LINES = 2000  # that are told in all
_MOST_MISSES = 300
_NO_FAILURES = (StopIteration, StopAsyncIteration, GeneratorExit, SystemExit)

# These are matched against "module:function". The first stand around the function that was meant.
_WRAPPERS = re.compile(
    r"\.util\.(deprecation|dispatch|traceback_utils):|"
    r"\.platform\.(app|test|googletest|benchmark):(run|main|main_wrapper|g_main|benchmarks_main)$"
)
_HELPERS_OF_WRAPPERS = re.compile(r"\.util\.(decorator_utils|tf_\w+):")
# These are no work: they are not called by the program, ask about the machine, or set the scene.
_NO_WORK = re.compile(
    r":(__getattr\w*|__dir__|__del__|__init_subclass__|<module>|<lambda>|\w*in_graph_mode)$|"
    r"\.(module_wrapper|deprecation_wrapper|lazy_loader):|:find_(spec|module)$|"
    r":(version|executing_eagerly\w*|(list|get)_\w*devices?\w*|is_\w+_available)$|"
    r":(is_built_with\w+|gpu_device_name|get_build_info)$|"
    r":((en|dis)able_\w+|set_\w+|clear_session|reset_default_graph|device\w*)$|"
    r":(function|decorated?|custom_gradient)$|\.eager\.context:__e(nter|xit)__$|"
    r"\.(tf_logging|flags|config|object_registration|tensor_spec|dtypes):|"
    r"\.framework\.tensor:__init__$|\.test_util:(__init__|setUp\w*|tearDown\w*|test_session)$"
)
_PASSED_BY_ALL_WORK = (
    entrances.FAST_EAGER_OP,
    entrances.EXECUTE,
    entrances.CONVERT,
    entrances.NEW_OPERATION,
    entrances.NEW_NATIVE_OP,
    entrances.ANY_SESSION_RUN,
)


class _Waiting:
    awaits_a_call = False
    steps_left = 0
    lines_left = _MOST_LINES


_lines: Set[Any] = set()  # that were told since the last miss
_misses: Set[Any] = set()
_hooked: List[hooks.Hook] = []
_traced: Set[int] = set()  # the threads in which the tracer was set from here
_pauses: Set[int] = set()  # the threads that are importing a library


def await_a_call() -> None:
    _Waiting.awaits_a_call = True
    _Waiting.steps_left = _MOST_STEPS
    _lines.clear()
    if getattr(threading, "_trace_hook", None) is None:
        threading.settrace(_trace)
    _resume()


def trace_anew() -> None:
    """Give a test the steps that its runner has used up."""
    if _Waiting.awaits_a_call:
        _Waiting.steps_left = _MOST_STEPS
        _resume()


def missed(what: str, name: str) -> None:
    """Tell that the program looked for something in vain."""
    notice_another_tracer()
    if _tell_once("missed", what, name):
        await_a_call()


def counted(what: str, name: str) -> None:
    """Tell that it looked for something and found some, which may be fewer than it needs."""
    _tell_once("counted", what, name)


def _tell_once(kind: str, what: str, name: str) -> bool:
    """Say whether it is news. In a loop it soon is not, and costs next to nothing."""
    places = owners.user_places()
    key = (kind, what, name if what == "variable" else "", *places)
    if key in _misses or len(_misses) >= _MOST_MISSES:
        return False
    _misses.add(key)
    events.tell(kind, what, name, places)
    return True


def notice_another_tracer() -> None:
    """Assume a call, if a debugger has replaced the tracer or a RecursionError has ended it."""
    expected = (_trace,) if threading.get_ident() in _traced else (_trace, None)
    if _Waiting.awaits_a_call and sys.gettrace() not in expected:
        _called()


def stop() -> None:
    """Stop in this thread, before the exit handlers of libraries run."""
    notice_another_tracer()
    _leave(None)


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """Look away from code of the host's."""
    notice_another_tracer()
    _leave(None)
    try:
        yield
    finally:
        _resume()


def is_importing() -> bool:
    """Say whether this thread is importing a library, which the tracer would only slow down."""
    return threading.get_ident() in _pauses


def end_import() -> None:
    _pauses.discard(threading.get_ident())
    _resume()


def _resume() -> None:
    notice_another_tracer()
    if not _Waiting.awaits_a_call or is_importing():
        return
    if _Waiting.steps_left <= 0:
        _hook_the_entrances()
        return
    for frame in owners.frames(sys._getframe()):
        if owners.is_user_s(frame):
            frame.f_trace = _trace
    _traced.add(threading.get_ident())
    sys.settrace(_trace)


def _trace(frame: FrameType, event: str, raised: Any) -> Any:
    _Waiting.steps_left -= 1
    if not _Waiting.awaits_a_call:
        _leave(frame)
    elif _Waiting.steps_left <= 0:
        _leave(frame)
        _hook_the_entrances()
    elif event != "call":
        if event == "line":
            _tell_of_line("ran", frame)
        elif event == "exception" and not issubclass(raised[0], _NO_FAILURES):
            _tell_of_line("raised", frame)
        return _trace
    elif owners.is_user_s(frame):
        return _trace
    elif frame.f_code.co_name == "<module>":
        if any(outer.f_code.co_name == "_find_and_load" for outer in owners.frames(frame)):
            _pauses.add(threading.get_ident())
            _traced.discard(threading.get_ident())
            sys.settrace(None)
    elif owners.is_tensorflow_s(frame):
        _entered(frame)
    return None


def _tell_of_line(kind: str, frame: FrameType) -> None:
    place = (frame.f_code.co_filename, frame.f_lineno or 0)
    if (kind, place) not in _lines and _Waiting.lines_left > 0:
        _lines.add((kind, place))
        _Waiting.lines_left -= 1
        events.tell(kind, places=[place])


def _entered(frame: FrameType) -> None:
    """Judge a function of TensorFlow's by the outermost one, which is what the program called."""
    names = []
    for outer in owners.frames(frame):
        if owners.is_tensorflow_s(outer):
            names.append(f"{owners.module_of(outer)}:{outer.f_code.co_name}")
        elif owners.is_user_s(outer):
            break
    if _WRAPPERS.search(names[-1]):
        while names and (_WRAPPERS.search(names[-1]) or _HELPERS_OF_WRAPPERS.search(names[-1])):
            names.pop()
    if names and not _NO_WORK.search(names[-1]):
        _called(names[-1])
        _leave(frame)


def _called(name: str = "") -> None:
    _Waiting.awaits_a_call = False
    events.tell("worked", name=name)
    if getattr(threading, "_trace_hook", None) is _trace:
        threading.settrace(None)
    while _hooked:
        _hooked.pop().remove()


def _leave(current: Optional[FrameType]) -> None:
    """Take the tracer off this thread. `current` is the frame for which it is running."""
    _traced.discard(threading.get_ident())
    if sys.gettrace() is _trace:
        sys.settrace(None)
    for frame in owners.frames(sys._getframe()):
        if frame.f_trace is not _trace:
            continue
        frame.f_trace = None
        # Before 3.11 a traced function keeps a copy of its variables, and so its tensors alive.
        code = frame.f_code
        has_a_copy = sys.version_info < (3, 11) and code.co_flags & inspect.CO_OPTIMIZED
        if has_a_copy and frame is not current and {"locals", "vars"}.isdisjoint(code.co_names):
            frame.f_locals.clear()


def _hook_the_entrances() -> None:
    if _hooked:
        return
    for entrance in _PASSED_BY_ALL_WORK:
        _hooked.extend(entrance.listen(_noting_the_call))


def _noting_the_call(original: Any) -> Any:
    def hook(*args: Any, **kwargs: Any) -> Any:
        if _Waiting.awaits_a_call:
            _called(original.__name__)
        return original(*args, **kwargs)

    return hook
