"""Runs one operation of the program, and makes a step of it."""

import collections
import contextlib
import resource
import time
from typing import Any, Callable, Deque, Optional, Tuple

from . import steps
from .rewriting import Site
from .steps import Code, Step, here

_FARTHEST = 12  # operations from the library, beyond which plain values are no longer followed
_LONGEST_MESSAGE = 4000

METERS = {
    "time": time.perf_counter,
    "memory": lambda: 1024.0 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
}


class Settings:
    meter: Callable[[], float] = time.perf_counter
    # Called whenever the library is about to go on, which is where it may crash or hang.
    on_progress: Callable[[], None] = lambda: None


failures: Deque[Tuple[BaseException, Step]] = collections.deque(maxlen=20)  # outside callbacks


def begin(kind: str, code: Code, site: Site) -> Step:
    step = Step(kind, code, site)
    site.runs += 1
    step.scope.log(step)
    return step


def perform(step: Step, action: Callable[[], Any], *, is_library: bool) -> Any:
    """Run the step's action. While the library runs, any function that starts is a callback."""
    assert step.site
    assert step.code
    step.facts["is_library"] = is_library
    if is_library:
        here.open = step
        Settings.on_progress()
    else:
        step.depth = 1 + min((ref.depth for ref in step.code.refs), default=_FARTHEST)
    scopes, started = len(here.scopes), Settings.meter()
    try:
        result = action()
    except BaseException as error:
        fail(step, error)
        raise
    finally:
        del here.scopes[scopes:]  # a lambda that raised has not left its own
        here.open = None
        step.order = next(steps.numbers)
        if is_library and scopes == 1:
            step.facts["own_cost"] = Settings.meter() - started
            step.site.cost += step.facts["own_cost"]
    is_of_use = not (step.site.is_discarded or step.kind in ("store", "check"))
    if step.kind == "with" and result is None:
        is_of_use = False
    if is_of_use and step.depth < _FARTHEST:
        with contextlib.suppress(Exception):  # whatever the result does when it is looked at
            steps.bind(step, result)
    return result


def fail(step: Step, error: BaseException) -> None:
    try:
        message = str(error)
    except Exception:
        message = ""
    step.error = type(error).__name__, message[:_LONGEST_MESSAGE]
    if step.scope is steps.program:
        failures.append((error, step))


def step_that_raised(error: Optional[BaseException]) -> Optional[Step]:
    """Find the step behind an error, which the program may have passed on as another."""
    for _ in range(10):
        for raised, step in failures:  # the innermost comes first
            if raised is error:
                return step
        error = error and (error.__cause__ or error.__context__)
    return None
