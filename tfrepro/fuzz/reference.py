"""Runs a program with NumPy. Numbers are held in double precision, and rounded after each op."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tfrepro.fuzz.dtypes import COMPLEX, HALVES, INEXACT, REAL_OF, numpy_type, wide_type, widened
from tfrepro.fuzz.ops.op import COMBINING, Array
from tfrepro.fuzz.program import Block, Cond, Loop, OpCall, Program, Statement, blocks_of

Values = dict[str, Array]
Arithmetic = Callable[[OpCall, Sequence[Array]], Array]

_MOST_ELEMENTS = 2000
_MOST_FROM_LARGE = 600_000  # where the operands are large on purpose, as some of the grid's are
_MOST_TRIPS = 1000
# Within these magnitudes, no order of summing squares or products overflows or underflows.
_SAFE_TO_SUM = {
    "float16": (1e-2, 30.0),
    "bfloat16": (1e-9, 1e9),
    "float32": (1e-9, 1e9),
    "float64": (1e-60, 1e60),
}
_MOST_HALVES_TO_SUM = 100  # a running total in bfloat16 stops growing at 256 terms


class Undefined(Exception):
    """The program asks for something that TensorFlow does not promise."""


def apply(
    call: OpCall, operands: Sequence[Array], function: Callable[..., Any] | None = None
) -> Array:
    """Compute the call's result, which is not yet rounded."""
    try:
        if not call.op.defined(*operands, **call.attributes):
            raise Undefined(call.op.name)
        result = np.asarray((function or call.op.reference)(*operands, **call.attributes))
    except (ValueError, IndexError, OverflowError) as error:
        raise Undefined(f"{call.op.name}: {error}") from error
    if result.size > (_MOST_FROM_LARGE if _are_large(operands) else _MOST_ELEMENTS):
        raise Undefined(f"{call.op.name}: too large")
    return result.astype(wide_type(call.dtype), copy=False)


def rounded(call: OpCall, operands: Sequence[Array]) -> Array:
    """Compute a call as a kernel would that rounds once, and correctly."""
    if call.dtype not in INEXACT:
        return apply(call, operands)
    if call.op.accuracy in COMBINING:
        _require_moderate(call, operands)
        if call.dtype in HALVES and _most_terms(call, operands) > _MOST_HALVES_TO_SUM:
            raise Undefined(f"{call.op.name}: too many terms for the type")
    result = apply(call, operands)
    if call.dtype in COMPLEX:
        # Complex arithmetic sums squares, and nothing is promised of its infinities and NaN.
        if not all(np.isfinite(array).all() for array in (*operands, result)):
            raise Undefined(f"{call.op.name}: not finite")
        _require_moderate(call, [*operands, result])
    return widened(result.astype(numpy_type(call.dtype)))


def _are_large(operands: Sequence[Array]) -> bool:
    return any(operand.size > _MOST_ELEMENTS for operand in operands)


def _most_terms(call: OpCall, operands: Sequence[Array]) -> float:
    """Bound the number of terms that go into one element of the result."""
    size = max(operand.size for operand in operands)
    if not _are_large(operands):
        return size
    counts = apply(call, [np.ones_like(operand) for operand in operands])
    # A mean counts its terms as one, and a normalisation keeps the size too.
    terms = max(abs(counts).max(initial=0), size / max(counts.size, 1), operands[0].shape[-1])
    return float(terms)


def _require_moderate(call: OpCall, values: Sequence[Array]) -> None:
    least, most = _SAFE_TO_SUM[REAL_OF.get(call.dtype, call.dtype)]
    for sizes in map(abs, values):
        if (((sizes > most) & (sizes < np.inf)) | ((sizes < least) & (sizes > 0))).any():
            raise Undefined(f"{call.op.name}: it may overflow or underflow on the way")


def evaluate(
    program: Program, arithmetic: Arithmetic = rounded, changed: Mapping[str, Array] = {}
) -> Values:
    """Compute the value of each name. One that is inside a loop has that of the last trip."""
    values = {given.name: widened(given.value) for given in program.inputs} | dict(changed)
    execute(program.statements, values, arithmetic)
    return values


def execute(
    statements: Sequence[Statement], values: Values, arithmetic: Arithmetic = rounded
) -> None:
    with np.errstate(all="ignore"):
        _execute(statements, values, arithmetic)


def _execute(statements: Sequence[Statement], values: Values, arithmetic: Arithmetic) -> None:
    for statement in statements:
        match statement:
            case OpCall():
                result = arithmetic(statement, [values[name] for name in statement.operands])
            case Cond():
                taken = statement.then if values[statement.predicate] else statement.otherwise
                result = _result_of(taken, values, arithmetic)
            case Loop():
                result = _loop(statement, values, arithmetic)
        values[statement.name] = result


def _result_of(block: Block, values: Values, arithmetic: Arithmetic) -> Array:
    _execute(block.statements, values, arithmetic)
    return values[block.result]


def _loop(loop: Loop, values: Values, arithmetic: Arithmetic) -> Array:
    value = start = values[loop.start]
    trips = int(values[loop.trips])
    if not 0 <= trips <= (len(values[loop.rows]) if loop.rows else _MOST_TRIPS):
        raise Undefined("too many trips")
    history = np.empty((trips, *start.shape), start.dtype)
    for trip in range(trips):
        values[loop.carried], values[loop.counter] = value, np.array(trip, "int32")
        if loop.rows:
            values[loop.row] = values[loop.rows][trip, ...]
        history[trip] = value = _result_of(loop.body, values, arithmetic)
    return value if loop.collects is None else history


def evaluate_everywhere(program: Program) -> Values:
    """Evaluate it, also in blocks that do not run, which must be valid all the same."""
    values = {given.name: widened(given.value) for given in program.inputs}
    _visit(program.statements, values)
    return values


def _visit(statements: Sequence[Statement], values: Values) -> None:
    for statement in statements:
        shapes = set()
        if isinstance(statement, Loop):
            start = values[statement.start]
            values[statement.carried], values[statement.counter] = start, np.array(0, "int32")
            shapes = {
                start.shape,
                start.shape if statement.collects is None else statement.collects,
            }
            if statement.rows:
                values[statement.row] = values[statement.rows][0, ...]
        for block in blocks_of(statement).values():
            _visit(block.statements, values)
            shapes.add(values[block.result].shape)
        if len(shapes) > 1:
            raise Undefined("a block changes the shape")
        execute([statement], values)


def dtypes_of(program: Program) -> dict[str, str]:
    """Give the types of the inputs and of the outermost statements."""
    inputs = {given.name: given.dtype for given in program.inputs}
    return inputs | {statement.name: statement.dtype for statement in program.statements}


def outputs_of(program: Program, values: Values) -> list[Array]:
    dtypes = dtypes_of(program)
    with np.errstate(over="ignore"):
        return [values[name].astype(numpy_type(dtypes[name])) for name in program.outputs]
