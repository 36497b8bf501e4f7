"""Records the calls that cross from a project into TensorFlow and Keras, and back.

The project's modules are rewritten as they are imported (`rewriting`), so that each operation
passes a tap (`taps`). One that touches the library becomes a step (`steps`), with its arguments as
code (`writing`). When the program fails or ends, the host gets the record (`export`).
"""

import atexit
import builtins
import itertools
import sys
from typing import Any, Callable, Optional

from .. import failures, hooks, scripts
from . import loading, performing, rewriting, steps, taps
from .export import Export


def start(
    note: Callable[[Any], None], meter: str, stop_at: Optional[int], uses_autograph: bool
) -> None:
    """Record from now on.

    A crash or a hang leaves no time to send the record. So each call's number is sent as it begins,
    and a second run sends the record when it gets to `stop_at`.
    """
    progress = itertools.count(1)
    is_sent = False

    def send(failing: Optional[steps.Step], is_open: bool = False) -> None:
        nonlocal is_sent
        if not is_sent:
            is_sent = True
            note(Export(failing, is_open).message())

    def on_progress() -> None:
        number = next(progress)
        if not is_sent:
            note(number)
        if number == stop_at:
            send(_outermost_open_call(), is_open=True)

    def on_failure(error: BaseException, *_: Any) -> None:
        if not (isinstance(error, SystemExit) and not error.code):
            send(performing.step_that_raised(error))

    performing.Settings.meter = performing.METERS[meter]
    performing.Settings.on_progress = on_progress
    setattr(builtins, rewriting.TAPS, taps)
    hooks.install(failures, "describe", hooks.before(on_failure))
    atexit.register(send, None)
    loading.rewrite_from_now_on()
    if uses_autograph:
        return
    if "tensorflow" in sys.modules:
        loading.spare_from_autograph()
    else:
        scripts.import_listeners.append(_after_the_import)


def _after_the_import(is_starting: bool) -> None:
    if not is_starting:
        loading.spare_from_autograph()


def _outermost_open_call() -> Optional[steps.Step]:
    scopes = steps.main["scopes"]
    return scopes[1].caller if len(scopes) > 1 else steps.main["open"]  # type: ignore[no-any-return]
