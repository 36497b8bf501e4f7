"""Tells the host a digest of each tensor that a program computes, and keeps none itself.

A function's call or a Session's run is one step, and runs untouched. Only the step that the host
puts in focus is taken apart, and the program ends there.
"""

import hashlib
import json
import os
import sys
import tempfile
import threading
import time
from typing import Any, Callable, Dict, List, Optional, Sequence

import numpy as np

from . import eager_steps, session_steps
from .steps import Step

_NOT_THE_USER_S = (os.path.dirname(os.__file__), os.path.dirname(__file__), tempfile.gettempdir())
_WEIGHTS = np.random.RandomState(0).standard_normal(4096)
_MOST_INNER_STEPS = 20_000


def start(
    note: Callable[[Any], None],
    folder: str,
    focus: Optional[int] = None,
    look: str = "",
    captured: Sequence[int] = (),
    transplants: Optional[Dict[int, Any]] = None,
) -> None:
    """Begin to log.

    Steps go by their numbers. `captured` ones, inside the focus if any, are sent in full.

    `look` is how the focus is opened: "apart" runs each op by itself, "timed" also times it, and
    "in place" runs all that leads to each op, compiled and optimised as usual.
    """
    log, count, is_busy = _Log(note, folder, captured), -1, False
    thread = threading.current_thread()

    def watch(step: Step) -> Any:
        nonlocal count, is_busy
        if is_busy or threading.current_thread() is not thread:
            return step.run()
        count, is_busy = count + 1, True
        try:
            if transplants:
                return step.pretend(**transplants[count]) if count in transplants else step.run()
            if focus is None:
                return log.record(step)
            if count == focus:
                try:
                    step.open(look, log.record_inner)
                finally:
                    os._exit(0)
            return step.run()
        finally:
            is_busy = False

    note(None)  # a new record starts
    eager_steps.listen(watch)
    session_steps.listen(watch)


class _Log:
    def __init__(self, note: Callable[[Any], None], folder: str, captured: Sequence[int]) -> None:
        self._note, self._folder, self._captured = note, folder + os.sep, set(captured)
        self._number = -1
        self._visits: Dict[int, int] = {}

    def _is_the_user_s(self, file: str) -> bool:
        """Say whether a file is the user's.

        The folder may hold Python too, as a home folder does.
        """
        return file.startswith(self._folder) and not (
            file.startswith(_NOT_THE_USER_S) or "site-packages" in file
        )

    def record_inner(self, step: Step) -> Any:
        if self._number >= _MOST_INNER_STEPS:
            os._exit(0)
        return self.record(step)

    def record(self, step: Step) -> Any:
        self._number += 1
        if self._captured:
            return self._capture(step) if self._number in self._captured else step.run()
        inputs = list(map(_digest, step.inputs()))
        facts = {
            "number": self._number,
            "op": step.op,
            "inputs": inputs,
            **self._place(step, inputs),
        }
        self._note(json.dumps(facts))  # ahead of the run, which may never end
        started = time.perf_counter()
        try:
            result = step.run()
        except Exception as error:
            self._note(json.dumps({"error": type(error).__name__}))
            raise
        seconds = step.seconds or time.perf_counter() - started
        outputs = list(map(_digest, step.outputs(result)))
        ending = {"outputs": outputs, "seconds": seconds, "error": "", "is_random": step.is_random}
        self._note(json.dumps(ending))
        return result

    def _capture(self, step: Step) -> Any:
        self._note({"number": self._number, "call": step.call()})
        try:
            result = step.run()
            self._note({"outputs": step.outputs(result), "result": step.portable(result)})
            return result
        except Exception as error:
            self._note({"error": type(error).__name__})
            raise
        finally:
            if self._number == max(self._captured):
                os._exit(0)

    def _place(self, step: Step, inputs: List[Any]) -> Dict[str, Any]:
        """Find the user's innermost line, its layer and weight, and which visit there this is."""
        place: Dict[str, Any] = {"is_call": step.is_call, "layer": step.scope}
        place["callee"] = step.callee if step.is_call else ""
        stack, frame = [], sys._getframe()
        while frame.f_back:
            code = frame.f_code
            stack.append((code.co_filename, frame.f_lineno))
            if code.co_name in ("add_weight", "__call__") and "keras" in code.co_filename:
                names = frame.f_locals
                if hasattr(type(names.get("self")), "add_weight") and not place["layer"]:
                    place["layer"] = str(getattr(names["self"], "name", ""))
                    weight = names.get("name") if code.co_name == "add_weight" else None
                    place["weight"] = str(weight or "")
            frame = frame.f_back
        for file, line in [*step.made_at(), *stack]:
            if self._is_the_user_s(file):
                place.update(file=file[len(self._folder) :], line=line)
                break
        # A first call takes another way through the library. Keras has loops over its weights.
        way = [
            (file, line) for file, line in stack if self._is_the_user_s(file) or not step.is_call
        ]
        is_looped = not step.is_call and any("keras" in file for file, _ in stack)
        types = [digest and digest[1] for digest in inputs] if is_looped else []
        site = hash((step.op, *way, *types, *place.values()))
        self._visits[site] = self._visits.get(site, 0) + 1
        return {**place, "step": self._visits[site]}


def _digest(array: Any) -> Optional[List[Any]]:
    """Sum up an array: its hash, its type, and two sums that tell how near another one is."""
    if array is None:
        return None
    kind = f"{array.dtype.name}{list(array.shape)}"
    if array.dtype.hasobject:
        return [hashlib.sha1(repr((kind, array.tolist())).encode()).hexdigest()[:16], kind]
    sums = []
    if "float" in kind or "complex" in kind:
        with np.errstate(all="ignore"):
            flat = array.ravel().astype("complex128" if "complex" in kind else "float64")
            flat = flat.view("float64")
            odd = ~np.isfinite(flat)
            if odd.any():  # each NaN is like any other, and far from any number
                array = np.where(np.isnan(flat), np.nan, flat)
                flat = np.where(odd, 1e100 * np.where(np.isnan(flat), 2, np.sign(flat)), flat)
            flat = np.clip(flat, -1e140, 1e140)
            sums = [float(np.sqrt(flat @ flat)), float(flat @ np.resize(_WEIGHTS, flat.size))]
    return [hashlib.sha1(kind.encode() + array.tobytes()).hexdigest()[:16], kind, *sums]
