"""Runs the host's code ahead of the user's, as soon as TensorFlow is imported."""

import builtins
import gc
import os
import sys
import time
from typing import Any, Callable, Dict, List

from . import calls, system

_LIBRARIES = ("tensorflow", "keras", "tf_keras")

_due: List[Callable[[], None]] = []
_due_at_once: List[Callable[[], None]] = []


def keep(code: str, note: Callable[[Any], None], waits: bool) -> None:
    """Keep the host's code until the program starts, or if it `waits`, until TensorFlow is there.

    The code gets `note`, which hands a value to the host, and the user's `folder`.

    `imported_after` has the seconds from now until TensorFlow was there.
    """
    names: Dict[str, Any] = {"__name__": "patch", "note": note, "folder": os.getcwd()}
    started = time.perf_counter()

    def run() -> None:
        names["imported_after"] = time.perf_counter() - started
        if system.imports_are_frozen:
            gc.disable()  # a collection would copy every page of the parent's
            gc.unfreeze()  # a patch looks for live functions, and would not see frozen ones
        with calls.paused():
            exec(compile(code, "<prelude>", "exec"), names)
        if system.imports_are_frozen:
            gc.freeze()
            gc.enable()

    (_due if waits else _due_at_once).append(run)


def start() -> None:
    """Run it now, or else at the end of the import statement that completes TensorFlow."""
    if _due_at_once:
        _due_at_once.pop()()
    if not _due:
        return
    if _is_imported():
        _due.pop()()
        return
    original = builtins.__import__

    def importing(*args: Any, **kwargs: Any) -> Any:
        module = original(*args, **kwargs)
        if _due and _is_imported():
            builtins.__import__ = original
            _due.pop()()
        return module

    builtins.__import__ = importing


def _is_imported() -> bool:
    """Say whether the import is complete. Keras and TensorFlow import each other."""
    loaded = [sys.modules[name] for name in _LIBRARIES if name in sys.modules]
    specs = (vars(module).get("__spec__") for module in loaded)
    return "tensorflow" in sys.modules and not any(getattr(s, "_initializing", 0) for s in specs)
