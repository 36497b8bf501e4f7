"""Eager ops, and the calls that can cost far more than their work."""

import sys
import time
import weakref
from typing import Any, List, Set

from .. import entrances, gauges, hooks
from . import runs, triggers
from .lines import Line, at_a_new_line, clock, era, note_fault, totals, visit, watching

_MODELS = (
    "keras.src.models.model:Model",
    "keras.src.engine.training:Model",
    "keras.engine.training:Model",
    "tf_keras.src.engine.training:Model",
    "tensorflow.python.keras.engine.training:Model",
)
_NOTED = {"VarHandleOp", "IteratorGetNext", "IteratorGetNextSync", "IteratorGetNextAsOptional"}
_LONGEST_GAP = 0.0005  # between two conversions, if nothing else is done with an element

_watched_models: Set[str] = set()


def listen() -> None:
    _NOTED.update(triggers.FORWARD)
    entrances.FAST_EAGER_OP.listen(_executing)
    entrances.SLOW_EAGER_OP.listen(_executing)
    entrances.SLICE.listen(watching(_slice))
    entrances.CONVERT.listen(watching(_convert))
    at_a_new_line.append(_listen_to_keras)
    _listen_to_keras()


def _executing(original: Any) -> Any:
    """Listen to eager ops. This hot path does without `watching`, and reads no clock of ours."""

    def execute(*args: Any) -> Any:
        op = entrances.type_of_eager_op(args)
        if op[0] == "_" or clock.is_stopped:  # a function's call, or a copy
            return original(*args)
        line, _last_scalar[0] = visit(), None
        if op in line.ops and op not in _NOTED:
            return original(*args)
        started = time.perf_counter()
        try:
            result = original(*args)
        except Exception:
            # The read that finds a dataset at its end raises, and may be the longest wait of all.
            if op.startswith(runs.READS_INPUT):
                line.tally("reads")["seconds"] += time.perf_counter() - started
            raise
        try:
            _note(line, op, args, time.perf_counter() - started)
        except Exception:
            note_fault()
        return result

    return execute


def _note(line: Line, op: str, args: Any, seconds: float) -> None:
    line.ops.add(op)
    if op == "VarHandleOp":
        totals["variables"] += 1
    elif op.startswith(runs.READS_INPUT):
        reads = line.tally("reads")
        reads["count"] += 1
        if seconds >= runs.LONG_WAIT and reads["count"] > 1:
            reads["waits"] += 1
            reads["seconds"] += seconds
    elif seconds > 1 and not line.tally("first")["driver"]:
        driver = gauges.compiled_by_the_driver()
        if driver:
            line.tally("first").update(seconds=seconds, at=clock.now() - seconds, driver=driver)
    if op in triggers.FORWARD:
        triggers.executed(op, args, line)


def _slice(original: Any, args: Any, kwargs: Any) -> Any:
    if type(args[1]) is slice:
        return original(*args, **kwargs)
    started = time.perf_counter()
    result = original(*args, **kwargs)
    seconds = time.perf_counter() - started
    if type(result) is type(args[0]) and not result._rank() and args[0]._rank():
        tally = visit().tally("elements")
        tally["count"] += 1
        tally["seconds"] += seconds
    return result


_last_scalar: List[Any] = [False, 0.0]  # the line that converted one, and when


def _convert(original: Any, args: Any, kwargs: Any) -> Any:
    value = args[0]
    if type(value) in (list, tuple) and value and type(value[0]).__name__ == "ndarray":
        started = clock.now()
        result = original(*args, **kwargs)
        tally = visit().tally("arrays")
        tally["count"] += 1
        tally["seconds"] += clock.now() - started
        tally["largest"] = max(tally["largest"], len(value) * value[0].size)
        return result
    if _last_scalar[0] is None:  # an op came before it, so it is likely an operand of the next
        _last_scalar[0] = False
        return original(*args, **kwargs)
    line = visit()
    if not line.ops and getattr(value, "ndim", 0) == 0 and type(value) not in (list, tuple):
        now, tally = time.perf_counter(), line.tally("scalars")
        if _last_scalar[0] is line and now - _last_scalar[1] < _LONGEST_GAP:
            tally["count"] += 1
            tally["seconds"] += now - _last_scalar[1]
        _last_scalar[:] = [line, now]
    return original(*args, **kwargs)


def _listen_to_keras() -> None:
    """Hook `predict`. Keras may be imported late, but a model is built on a line before its use."""
    for name in set(_MODELS) - _watched_models:
        module, _, model = name.partition(":")
        owner = vars(sys.modules[module]).get(model) if module in sys.modules else None
        if owner:
            _watched_models.add(name)
            hooks.install(owner, "predict", watching(_predict))


def _predict(original: Any, args: Any, kwargs: Any) -> Any:
    line, started, working = visit(), clock.now(), runs.thread.working
    line.tally("predicts")["calls"] += 1
    result = original(*args, **kwargs)
    seconds, working = clock.now() - started, runs.thread.working - working
    first = result
    while isinstance(first, (list, tuple, dict)) and first:
        first = next(iter(first.values() if isinstance(first, dict) else first))
    rows, tally = len(first) if getattr(first, "ndim", 0) else 0, line.tally("predicts")
    subject = (weakref.ref(args[0]), era()[1])
    is_repeat, tally["_subject"] = tally["_subject"] == subject, subject
    if is_repeat and rows and rows <= 32:  # which is one batch
        tally["count"] += 1
        tally["seconds"] += seconds
        tally["working"] += working
        tally["largest"] = max(tally["largest"], rows)
    return result
