"""Calls of tf.function: which of them trace or compile, and what in their arguments was new."""

import collections
import contextlib
import inspect
import sys
import threading
import weakref
from typing import Any, Counter, Dict, Iterator, List, Set, Tuple

from .. import entrances
from . import kept, runs, triggers
from .lines import Line, Tally, clock, era, is_own, start_over, totals, visit, watching

Described = Dict[str, Tuple[str, Any]]  # by an argument's name: what it is, and what tells it apart

# XLA compiles anew for each value of these inputs, since they decide a shape.
_SHAPING = {"Range": (0, 1, 2), "Fill": (0,), "RandomUniform": (0,), "RandomStandardNormal": (0,)}
_SHAPING.update(dict.fromkeys(["Reshape", "Tile", "TopKV2", "OneHot", "Pad", "BroadcastTo"], (1,)))
_SHAPING.update(Slice=(2,), StridedSlice=(1, 2))
_QUICKEST_COMPILATION = 0.002
_MOST_ARGUMENTS, _MOST_SIGNATURES, _MANY_MODULES = 200, 10_000, 100


class _Tracing(threading.local):
    """What the outermost call in this thread has done so far."""

    depth = 0  # of traces

    def __init__(self) -> None:
        self.graphs: List[Any] = []
        self.tracing, self.compiles, self.reads_input = 0.0, False, False
        self.added: Counter[Tuple[Line, str]] = collections.Counter()


class _Function:
    def __init__(self, function: Any) -> None:
        self.name = str(getattr(function, "_name", "function"))
        self.is_own = _is_the_user_s(function)
        self.traces, self.compiles, self.reads_input = 0, False, False
        self.shaping: Set[int] = set()  # positions among its tensors
        self.signatures: Set[int] = set()
        self.checks: List[Any] = []


_thread = _Tracing()
_functions: Any = weakref.WeakKeyDictionary()


def listen() -> None:
    entrances.CALL_FUNCTION.listen(watching(_call))
    entrances.FIRST_TRACE.listen(watching(_initialize))
    entrances.TRACE.listen(watching(_trace))


def note_op(line: Line, kind: str) -> None:
    if _thread.depth:
        _thread.added[line, kind] += 1
        _thread.reads_input |= kind.startswith(runs.READS_INPUT)


def _trace(original: Any, args: Any, kwargs: Any) -> Any:
    started, before = clock.now(), era()
    _thread.depth += 1
    try:
        graph = original(*args, **kwargs)
    finally:
        _thread.depth -= 1
    if not _thread.depth:
        totals["traces"] += 1
        _thread.tracing += clock.now() - started
        _thread.graphs.append(weakref.ref(graph))
        del _thread.graphs[:-2]
        added, _thread.added = _thread.added, collections.Counter()
        if era() == before:
            _note_unrolling(added, clock.now() - started)
    return graph


def _note_unrolling(added: Counter[Tuple[Line, str]], seconds: float) -> None:
    by_line = collections.defaultdict(list)
    for (line, _), count in added.items():
        by_line[line].append(count)
    for line, counts in by_line.items():
        if min(counts) > max(10, line.tallies.get(("unrolled", ""), {}).get("rounds", 0)):
            share = sum(counts) / sum(added.values())
            line.tally("unrolled").update(
                rounds=min(counts), ops=sum(counts), seconds=share * seconds
            )


def _is_the_user_s(function: Any) -> bool:
    code = getattr(inspect.unwrap(function._python_function), "__code__", None)
    return is_own(getattr(code, "co_filename", None))


def _initialize(original: Any, args: Any, kwargs: Any) -> Any:
    result = original(*args, **kwargs)
    if not _thread.depth and _thread.graphs and _is_the_user_s(args[0]):
        kept.track(_thread.graphs[-1](), "function graphs", visit())
    return result


def _call(original: Any, args: Any, kwargs: Any) -> Any:
    function = args[0]
    flags = vars(function)
    compiles = bool(flags.get("_jit_compile") or flags.get("_experimental_compile"))
    if _thread.depth:
        _thread.compiles |= compiles
        with triggers.compiling(compiles):
            return original(*args, **kwargs)
    line = visit(is_a_run=True)
    known = _functions.get(function) or _functions.setdefault(function, _Function(function))
    _thread.tracing, _thread.compiles, _thread.reads_input = 0.0, compiles, False
    variables, modules = totals["variables"], len(sys.modules)
    started, is_profiled = clock.now(), known.reads_input and runs.is_sampled(line)
    try:
        if is_profiled or compiles:
            with runs.profiled(line) if is_profiled else triggers.compiling(compiles):
                result = original(*args, **kwargs)
        else:
            result = original(*args, **kwargs)
    except Exception:
        if known.reads_input:
            runs.note_a_reading_run(line, clock.now() - started, traced=bool(_thread.tracing))
        raise
    seconds, tracing = clock.now() - started, _thread.tracing
    tensors = _tensors(args, kwargs) if tracing or known.checks or known.compiles else []
    if tracing:
        _learn(known, tensors)
    if known.checks and (tracing or known.traces == 1):
        triggers.run_checks(known.checks, dict(enumerate(tensors)))
    if known.reads_input:
        runs.note_a_reading_run(line, seconds, traced=bool(tracing))
    facts = {"compiles": known.compiles, "reads_input": known.reads_input}
    # The first trace on 1.15 imports all of tf.contrib, which takes seconds.
    imports_little = len(sys.modules) - modules < _MANY_MODULES
    facts["is_plain"] = known.is_own and totals["variables"] == variables and imports_little
    runs.note(line, id(function), seconds, tracing=tracing, **facts)
    tally = line.tally("calls_of", known.name)
    tally["calls"] += 1
    is_new = known.compiles and _is_new_to_xla(known, tensors)
    if tracing or (is_new and seconds >= _QUICKEST_COMPILATION):
        _note_repeat(tally, known, _describe(known, args, kwargs), seconds, bool(tracing))
    return result


def _learn(known: _Function, tensors: List[Any]) -> None:
    known.traces += 1
    known.compiles, known.reads_input = _thread.compiles, _thread.reads_input
    graphs = [graph for graph in (reference() for reference in _thread.graphs) if graph is not None]
    # Under a tape, the gradient's graph is traced after the function's own.
    graph = next((g for g in graphs[::-1] if "backward" not in g.name), None)
    if graph is None:
        return
    inputs = graph.inputs[: len(graph.inputs) - len(graph.internal_captures)]
    inputs = inputs if len(inputs) == len(tensors) else []
    known.checks = triggers.take_checks([tensor.name for tensor in inputs], graph)
    if known.compiles:
        known.shaping = {n for n, tensor in enumerate(inputs) if _decides_a_shape(tensor, 4)}


def _decides_a_shape(tensor: Any, reach: int) -> bool:
    for op in tensor.consumers() if tensor.dtype.is_integer and reach else ():
        if any(op.inputs[index] is tensor for index in _SHAPING.get(op.type, ())):
            return True
        passes_it_on = op.type in ("Pack", "Cast", "Identity", "AddV2", "Sub", "Mul", "FloorDiv")
        if passes_it_on and _decides_a_shape(op.outputs[0], reach - 1):
            return True
    return False


def _is_tensor(value: Any) -> bool:
    return type(value).__name__ in ("EagerTensor", "ndarray")


def _tensors(args: Any, kwargs: Any) -> List[Any]:
    if not kwargs and all(map(_is_tensor, args[1:])):
        return list(args[1:])
    return list(filter(_is_tensor, sys.modules["tensorflow"].nest.flatten([args[1:], kwargs])))


def _is_new_to_xla(known: _Function, tensors: List[Any]) -> bool:
    values = (str(triggers.value_of(tensors[n])) for n in known.shaping if n < len(tensors))
    signature = hash(
        (*(t._shape_tuple() if hasattr(t, "_shape_tuple") else t.shape for t in tensors), *values)
    )
    is_new = signature not in known.signatures
    if len(known.signatures) < _MOST_SIGNATURES:
        known.signatures.add(signature)
    return is_new


def _note_repeat(
    tally: Tally, known: _Function, described: Described, seconds: float, traced: bool
) -> None:
    last, last_era = tally["_described"] or {}, tally["_era"]
    is_new_function = traced and known.traces == 1
    is_another = last_era and (last_era[1] != era()[1] or (is_new_function and last_era != era()))
    if is_another:  # test's function, or model's
        start_over(tally, tally["traces"] + tally["compilations"])
    tally.update(_described=described, _era=era())
    if is_another:
        return
    tally["traces" if traced else "compilations"] += 1
    tally["seconds"] += seconds
    tally["last"] = tally["calls"]
    if not last_era:
        return
    changes = [("", "function", "", "")] if is_new_function else _changes(last, described)
    counted = tally.setdefault("_changes", {})
    for name, what, before, after in changes:
        if len(counted) < _MOST_ARGUMENTS:
            change = {"argument": name, "what": what, "count": 0, "example": [before, after]}
            counted.setdefault((name, what), change)["count"] += 1
    tally["changes"] = sorted(counted.values(), key=lambda change: -change["count"])[:3]


def _changes(old: Described, new: Described) -> List[Tuple[str, str, str, str]]:
    found: List[Tuple[str, str, str, str]] = []
    objects: List[Tuple[str, str, str, str]] = []  # whose address has not changed
    for name, (what, mark) in new.items():
        was, old_mark = old.get(name, (what, mark))
        if was != what:
            found.append((name, "type", was, what))
        elif what == "tensor" and mark != old_mark:
            index = next(n for n in range(3) if mark[n] != old_mark[n])
            found.append((name, ("dtype", "shape", "size")[index], old_mark[index], mark[index]))
        elif isinstance(mark, str) and mark != old_mark:
            found.append((name, what, old_mark, mark))
        elif isinstance(mark, int):
            changed = objects if mark == old_mark else found
            changed.append((name, "object", what, what))
    # A new object may have the address of the last one.
    return found or (objects if len(objects) == 1 else [])


def _describe(known: _Function, args: Any, kwargs: Any) -> Described:
    function, *given = args
    named = {f"argument {number}": value for number, value in enumerate(given, 1)}
    with contextlib.suppress(TypeError, ValueError):
        target = function._python_function
        names = list(inspect.signature(target).parameters.values())
        names = names[1:] if names and names[0].name in ("self", "cls") else names
        plain = [name.name for name in names if name.kind != name.VAR_POSITIONAL]
        if len(plain) == len(names) and len(given) <= len(names):
            named = dict(zip(plain, given))
    tensors = _tensors(args, kwargs)
    shaping = {id(tensors[n]) for n in known.shaping if n < len(tensors)}
    parts = (part for pair in {**named, **kwargs}.items() for part in _parts(*pair, shaping))
    return dict(part for part, _ in zip(parts, range(_MOST_ARGUMENTS)))


def _parts(name: str, value: Any, shaping: Set[int]) -> Iterator[Tuple[str, Tuple[str, Any]]]:
    kind = type(value).__name__
    if isinstance(value, (list, tuple, dict)):
        yield name, ("length", str(len(value)))
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _parts(f"{name}[{key!r}]", item, shaping)
    elif kind.endswith(("Iterator", "IteratorV2", "Dataset")) and hasattr(value, "element_spec"):
        yield from _parts(name, value.element_spec, shaping)
    elif _is_tensor(value) or kind in ("RaggedTensor", "SparseTensor", "TensorSpec"):
        size = str(triggers.value_of(value)) if id(value) in shaping else ""
        yield name, ("tensor", (value.dtype.name, str(value.shape), size))
    elif value is None or isinstance(value, (int, float, complex, str, bytes)):
        yield name, ("Python " + kind, repr(value)[:200])
    else:
        yield name, (kind, id(value))
