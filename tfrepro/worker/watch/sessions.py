"""Ops as they are added to graphs, and the Sessions' runs between which that happens."""

import collections
import contextlib
import sys
import weakref
from typing import Any, Dict, List, Optional, Set, Tuple

from .. import entrances, steps
from ..session_steps import leaves
from . import functions, runs, triggers
from .lines import (
    Line,
    Place,
    clock,
    era,
    line_at,
    own_stack,
    start_over,
    totals,
    visit,
    watching,
)

_VARIABLES = ("Variable", "VariableV2", "VarHandleOp")
_ENDS = 5  # runs whose median stands for the start of a loop, or for its end
_MOST_PLANS = 64


class _Graph:
    """What is known of a graph that has been run. It names ops, and holds none."""

    def __init__(self) -> None:
        self.added: Dict[Tuple[Place, ...], List[Any]] = {}  # since its last run, by stack
        self.plans: Dict[Any, Tuple[Set[str], bool]] = {}  # by fetches


_graphs: Any = weakref.WeakKeyDictionary()


def listen() -> None:
    entrances.ADD_OP.listen(watching(_add_op))
    entrances.SESSION_RUN.listen(watching(_run))
    entrances.RUN_CALLABLE.listen(watching(_run_callable))


def _add_op(original: Any, args: Any, kwargs: Any) -> Any:
    op, line = original(*args, **kwargs), visit()
    kind = op.type
    line.ops.add(kind)
    totals["graph_ops"] += 1
    totals["variables"] += kind in _VARIABLES
    functions.note_op(line, kind)
    if kind in triggers.FORWARD:
        triggers.added(op, line)
    known = _graphs.get(args[0])
    if known:
        added = known.added.setdefault(own_stack(), [0, set()])
        added[0] += 1
        added[1].update(filter(None, map(_variable_behind, op.inputs)))
    return op


def _variable_behind(tensor: Any) -> Optional[str]:
    op = tensor.op.inputs[0].op if tensor.op.type == "Identity" else tensor.op
    return str(op.name) if op.type in _VARIABLES else None


def _run(original: Any, args: Any, kwargs: Any) -> Any:
    given = dict(
        zip(("session", "fetches", "feed_dict", "options", "run_metadata"), args), **kwargs
    )
    line, graph = visit(is_a_run=True), given["session"].graph
    fetches: Any = given.get("fetches")
    parts = fetches.values() if isinstance(fetches, dict) else fetches
    key = tuple(map(id, parts)) if isinstance(fetches, (list, tuple, dict)) else id(fetches)
    checked, reads_input = _plan(graph, key, fetches)
    if checked:
        triggers.session_runs(graph, checked, given.get("feed_dict") or {})
    is_plain = given.get("options") is None and given.get("run_metadata") is None
    metadata = None
    if reads_input and runs.is_sampled(line) and is_plain and len(args) <= 3:
        protos = sys.modules["tensorflow.core.protobuf.config_pb2"]
        metadata, options = protos.RunMetadata(), protos.RunOptions(trace_level=1)
        kwargs = dict(kwargs, options=options, run_metadata=metadata)
    started = clock.now()
    try:
        result = original(*args, **kwargs)
    finally:
        seconds = clock.now() - started
        if reads_input:
            runs.note_a_reading_run(line, seconds)
    if metadata:
        runs.note_wait(line, _longest_wait(metadata), seconds)
    _note_run(line, graph, key, seconds, reads_input)
    return result


def _run_callable(original: Any, args: Any, kwargs: Any) -> Any:
    line, started = visit(is_a_run=True), clock.now()
    result = original(*args, **kwargs)
    _note_run(line, args[0]._session.graph, id(args[0]), clock.now() - started, False)
    return result


def _plan(graph: Any, key: Any, fetches: Any) -> Tuple[Set[str], bool]:
    """Find which ops with a trigger these fetches need, and whether they read from a pipeline."""
    known: _Graph = _graphs.get(graph) or _graphs.setdefault(graph, _Graph())
    if key not in known.plans and len(known.plans) < _MOST_PLANS and clock.has_time():
        with clock.paused(), contextlib.suppress(TypeError, ValueError, KeyError):  # `run` says it
            wanted = map(graph.as_graph_element, leaves(fetches))
            ops = steps.ancestors(getattr(element, "op", element) for element in wanted)
            checked = triggers.candidates_in(graph) & {op.name for op in ops}
            known.plans[key] = checked, any(op.type.startswith(runs.READS_INPUT) for op in ops)
    return known.plans.get(key, (set(), False))


def _longest_wait(metadata: Any) -> float:
    nodes = (node for device in metadata.step_stats.dev_stats for node in device.node_stats)
    reads = (n for n in nodes if any(" = " + op in n.timeline_label for op in runs.READS_INPUT))
    return float(max((node.all_end_rel_micros / 1e6 for node in reads), default=0))


def _note_run(line: Line, graph: Any, callee: Any, seconds: float, reads_input: bool) -> None:
    runs.note(line, callee, seconds, reads_input=reads_input)
    known = _graphs.get(graph) or _graphs.setdefault(graph, _Graph())
    if not known.added:
        return
    added, known.added, running = known.added, {}, own_stack()
    by_line = collections.defaultdict(list)
    for stack, (count, variables) in added.items():
        if stack:
            by_line[_where_it_parts(stack, running)].append((stack[-1], count, variables))
    for place, parts in by_line.items():
        _note_growth(line_at(place), parts, seconds, graph.version)


def _where_it_parts(building: Tuple[Place, ...], running: Tuple[Place, ...]) -> Place:
    """Find the line that builds, in the innermost function that both builds and runs."""
    apart = (ours for ours, theirs in zip(building, running) if ours != theirs)
    return next(apart, building[: len(running) or 1][-1])


def _note_growth(line: Line, parts: List[Any], seconds: float, size: int) -> None:
    """Count a round of growth.

    One that meets a new variable builds or loads a model, and is none.
    """
    growth = line.tally("growth")
    variables = {name for _, _, names in parts for name in names}
    last_era = growth["_era"]
    if last_era != era():
        start_over(growth, growth["rounds"])
    seen = growth.setdefault("_variables", set())
    is_repeat = variables <= seen and last_era in (0, era())
    seen.update(variables)
    growth["_era"] = era()
    if is_repeat:
        growth["rounds"] += 1
        growth["ops"] += sum(count for _, count, _ in parts)
        growth["seconds"] += seconds
        growth["size"] = size
        growth["early"] = [*(growth["early"] or []), seconds][:_ENDS]
        growth["late"] = [*(growth["late"] or []), seconds][-_ENDS:]
        growth.setdefault("_makers", set()).update(place for place, _, _ in parts)
        only, *others = growth["_makers"]
        growth["maker"] = None if others else list(only)
