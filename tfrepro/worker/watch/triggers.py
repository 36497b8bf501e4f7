"""Checks the ops that run against the conditions of known bugs. See docs/reference/cases.md."""

import collections
import contextlib
import sys
import threading
import weakref
from typing import Any, Dict, Iterator, List, Optional, Set, Tuple

import numpy as np

from .. import hooks, steps
from ..owners import frames
from .lines import Line, Tally, clock, library, visit, watching

_OPERANDS = ("x", "y", "z")
_ALWAYS_CHECKED = 50  # occurrences of each trigger. Later ones are checked as time allows.
_CHECKS_SHARE = 0.01

FORWARD: Dict[str, List["Trigger"]] = collections.defaultdict(list)  # by an op's type

_last_lines: Dict[str, Line] = {}  # that ran each of those eagerly
_pending: Any = weakref.WeakKeyDictionary()  # for each graph, its checks by their ops' names
_made_at: Any = weakref.WeakKeyDictionary()  # for each graph, the lines of such ops by their names


class _Context(threading.local):
    compiling = differentiating = False


_thread = _Context()


class Unseen(Exception):
    """The condition needs a value that exists only inside a graph."""


class Trigger:
    """The condition of one known bug."""

    def __init__(self, condition: Dict[str, Any]) -> None:
        self.case, self.mode = condition["case"], condition["mode"]
        *feeders, ops = condition["op"].split(">")
        self.ops, self.feeders = ops.split("|"), "".join(feeders).split("|") if feeders else []
        self.of_gradient, self.inside = condition["order"] > 0, condition["inside"]
        self.test = condition["test"] and compile(condition["test"], self.case, "eval")
        self.checks, self.seconds = 0, 0.0

    def applies(self, is_eager: bool) -> bool:
        modes = ["eager"] if is_eager else ["graph", "xla" if _thread.compiling else "optimiser"]
        names = (frame.f_code.co_name for frame in frames(sys._getframe()))
        return self.mode in ("any", *modes) and (not self.inside or self.inside in names)

    def check(self, line: Line, facts: "Facts") -> bool:
        """Note whether the condition holds. Gives False if there was no time to."""
        known = line.tallies.get(("triggers", self.case))
        if known and known["met"]:
            return True
        if self.checks >= _ALWAYS_CHECKED and self.seconds > _CHECKS_SHARE * clock.now():
            return False
        started, met = clock.now(), None
        try:
            with np.errstate(all="ignore"):
                met = bool(eval(self.test, {}, facts)) if self.test else None
        except Unseen:
            pass
        except Exception:  # such as a question of numbers that is put to strings
            met = False
        self.checks, self.seconds = self.checks + 1, self.seconds + clock.now() - started
        if met is not False:
            line.tally("triggers", self.case).update(met=bool(met))
        return True


class Facts(Tally):
    """The names of a condition. An operand is fetched only when it is asked for."""

    def __missing__(self, name: str) -> Any:
        if name in _OPERANDS:
            operand = self["operands"][_OPERANDS.index(name)]
            if operand is None:
                raise Unseen
            self["was_read"] = True
            return value_of(operand)
        if not hasattr(np, name):
            raise KeyError(name)
        return getattr(np, name)


def value_of(tensor: Any) -> Any:
    return np.asarray(tensor.numpy() if hasattr(tensor, "numpy") else tensor)


def listen(conditions: List[Dict[str, Any]]) -> None:
    registry = library("framework.ops")._gradient_registry._registry
    by_gradient = collections.defaultdict(list)
    for trigger in map(Trigger, conditions):
        for op in trigger.ops:
            forward = FORWARD.setdefault(op, [])  # even if empty, so that the op's line is noted
            if trigger.of_gradient:
                by_gradient[op].append(trigger)
            else:
                forward.append(trigger)
    for op, triggers in by_gradient.items():
        gradient = registry.get(op, {}).get("type")
        if gradient:
            listener = watching(_differentiating(op, triggers))
            registry[op]["type"] = hooks.disguised(listener(gradient), gradient)


@contextlib.contextmanager
def compiling(does: bool) -> Iterator[None]:
    before, _thread.compiling = _thread.compiling, _thread.compiling or does
    try:
        yield
    finally:
        _thread.compiling = before


def executed(op: str, args: Any, line: Line) -> None:
    if not _thread.differentiating:
        _last_lines[op] = line
    for trigger in FORWARD[op]:
        if not trigger.feeders and trigger.applies(is_eager=True):
            trigger.check(line, _facts_of_eager(*_operands_and_attributes(op, args)))


def _operands_and_attributes(op: str, args: Any) -> Tuple[Any, Any]:
    has_device = args[1] != op
    if has_device and isinstance(args[3], list):  # the slow path
        return args[3], args[4] or ()
    given, count = args[5 if has_device else 3 :], len(steps.definition_of(op).input_arg)
    return given[:count], given[count:]


def _facts_of_eager(operands: Any, attributes: Any) -> Facts:
    operands = [
        operand if hasattr(operand, "dtype") else _as_array(operand) for operand in operands or ()
    ]
    return _facts(operands, operands, dict(zip(attributes[::2], attributes[1::2])))


def _as_array(value: Any) -> Any:
    is_plain = isinstance(value, (int, float)) or (
        isinstance(value, (list, tuple)) and not any(hasattr(item, "dtype") for item in value)
    )
    return np.asarray(value) if is_plain else None


def _facts(tensors: List[Any], operands: List[Any], attributes: Tally) -> Facts:
    shapes = [_shape_of(tensor) for tensor in tensors]
    dtype = getattr(getattr(next(iter(tensors), None), "dtype", None), "name", "")
    return Facts(operands=operands, shapes=shapes, dtype=dtype, attributes=attributes)


def _shape_of(tensor: Any) -> Optional[List[Any]]:
    shape = tensor.get_shape() if hasattr(tensor, "get_shape") else getattr(tensor, "shape", None)
    if hasattr(shape, "ndims"):
        return None if shape.ndims is None else shape.as_list()  # type: ignore[union-attr]
    return None if shape is None else list(shape)


def _differentiating(kind: str, triggers: List[Trigger]) -> Any:
    def differentiate(original: Any, args: Any, kwargs: Any) -> Any:
        _thread.differentiating = True
        try:
            result, op = original(*args, **kwargs), args[0]
        finally:
            _thread.differentiating = False
        made = _symbolic(result)
        for trigger in triggers:
            if not trigger.applies(is_eager=not made):
                continue
            line = _last_lines.get(kind) or visit()
            if not made:
                trigger.check(line, _facts_of_eager(op.inputs, getattr(op, "attrs", None) or ()))
            for tensor in made:
                graph = getattr(op, "graph", tensor.graph)  # a tape passes no real op
                line = _made_at.get(graph, {}).get(getattr(op, "name", None), line)
                _put_off(trigger, line, tensor.op, op, None)
        return result

    return differentiate


def _symbolic(result: Any) -> List[Any]:
    parts = result if isinstance(result, (list, tuple)) else [result]
    tensors = (getattr(part, "values", part) for part in parts)
    return [tensor for tensor in tensors if type(tensor).__name__ in ("Tensor", "SymbolicTensor")]


def added(op: Any, line: Line) -> None:
    if not _thread.differentiating:
        _last_lines[op.type] = line
    _made_at.setdefault(op.graph, {})[op.name] = line
    for trigger in FORWARD[op.type]:
        first = op.inputs[0].op if trigger.feeders else op
        if first.type in (trigger.feeders or trigger.ops) and trigger.applies(is_eager=False):
            other = _constant(op.inputs[1]) if trigger.feeders and len(op.inputs) > 1 else None
            _put_off(trigger, line, op, first, other)


def _constant(tensor: Any) -> Any:
    if type(tensor).__name__ == "EagerTensor":
        return value_of(tensor)
    is_constant = tensor.op.type == "Const"
    return library("framework.tensor_util").constant_value(tensor) if is_constant else None


def _put_off(trigger: Trigger, line: Line, op: Any, first: Any, other: Any) -> None:
    """Keep a check until the op runs. It holds names and numbers, and so no graph."""
    tensors = [tensor for tensor in first.inputs or () if hasattr(tensor, "dtype")][
        : len(_OPERANDS)
    ]
    flat = getattr(first, "attrs", None)
    attributes = dict(zip(flat[::2], flat[1::2])) if flat else {}
    if hasattr(first, "node_def"):
        attributes = {name: value.i for name, value in first.node_def.attr.items()}
    facts = _facts(tensors, list(map(_constant, tensors)), attributes)
    facts["other"] = np.nan if other is None else other
    names = [tensor.name if hasattr(tensor, "graph") else None for tensor in tensors]
    graph = op.graph
    while hasattr(getattr(graph, "outer_graph", None), "outer_graph"):
        graph, names = graph.outer_graph, [None] * len(names)
    _pending.setdefault(graph, {}).setdefault(op.name, []).append((trigger, line, facts, names))


def run_checks(checks: List[Any], values: Dict[Any, Any]) -> None:
    """Run the checks that were put off.

    `values` has the operands that were fed. A check that reads none is not due again.
    """
    for check in list(checks):
        trigger, line, facts, sources = check
        known = zip(sources, facts["operands"])
        given = Facts(facts, operands=[values.get(source, constant) for source, constant in known])
        is_fed = any(source in values for source in sources)
        if trigger.check(line, given) and not (is_fed and given.get("was_read")):
            with contextlib.suppress(ValueError):  # another thread was quicker
                checks.remove(check)


def candidates_in(graph: Any) -> Set[str]:
    return set(_pending.get(graph, ()))


def session_runs(graph: Any, ops: Set[str], feeds: Dict[Any, Any]) -> None:
    """Run the checks of a Session's ops, and take out of `ops` those that need no further one."""
    values = {getattr(key, "name", key): value for key, value in feeds.items()}
    for op in list(ops):
        run_checks(_pending[graph][op], values)
        if not _pending[graph][op]:
            ops.discard(op)


def take_checks(inputs: List[str], graph: Any) -> List[Any]:
    """Take the checks of a function's graph, with its arguments named by position."""
    return [
        (trigger, line, facts, [inputs.index(n) if n in inputs else None for n in names])
        for checks in _pending.pop(graph, {}).values()
        for trigger, line, facts, names in checks
    ]
