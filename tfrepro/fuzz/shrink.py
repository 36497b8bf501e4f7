"""Makes a failing program small.

Hypothesis's own shrinker would need hundreds of runs for each finding. Knowing the structure, and
the value of every tensor, takes a few dozen. Each pass offers simpler programs, and the first that
still fails is kept.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tfrepro.fuzz.dtypes import FIELDS, numpy_type
from tfrepro.fuzz.ops.op import Array
from tfrepro.fuzz.program import (
    Block,
    Cond,
    Input,
    Loop,
    OpCall,
    Program,
    Statement,
    blocks_of,
    operands_of,
    walk,
)
from tfrepro.fuzz.reference import Undefined, dtypes_of, evaluate_everywhere

Pass = Callable[[Program], Iterator[Program]]


def shrink(
    program: Program, fails: Callable[[Program], bool], passes: Sequence[Pass], most_runs: int
) -> Program:
    tried = {_fingerprint(program)}
    before = None
    while program is not before:
        before = program
        for offer in passes:
            offers = offer(program)
            while len(tried) <= most_runs and (candidate := next(offers, None)):
                candidate = candidate.pruned()
                fingerprint = _fingerprint(candidate)
                if fingerprint in tried or not _is_valid(candidate):
                    continue
                tried.add(fingerprint)
                if fails(candidate):
                    program, offers = candidate, offer(candidate)
    return program


def _fingerprint(program: Program) -> str:
    inputs = [(vars(given), given.value.tolist()) for given in program.inputs]
    return repr((inputs, program.statements, program.outputs, program.gradient))


def _is_valid(program: Program) -> bool:
    try:
        evaluate_everywhere(program)
    except (Undefined, KeyError):
        return False
    return bool(program.statements)


def _renamed(statements: Sequence[Statement], names: Mapping[str, str]) -> tuple[Statement, ...]:
    """Turn each read of a key of `names` into a read of its value."""
    result = []
    for statement in statements:
        changes: dict[str, Any] = {
            field: Block(_renamed(block.statements, names), names.get(block.result, block.result))
            for field, block in blocks_of(statement).items()
        }
        reads = tuple(names.get(name, name) for name in operands_of(statement))
        match statement:
            case OpCall():
                changes["operands"] = reads
            case Cond():
                changes["predicate"] = reads[0]
            case Loop():
                changes["start"] = reads[0]
        result.append(replace(statement, **changes))
    return tuple(result)


def _spliced(
    statements: Sequence[Statement], old: Statement, new: Sequence[Statement]
) -> tuple[Statement, ...]:
    result: list[Statement] = []
    for statement in statements:
        blocks: dict[str, Any] = {
            field: Block(_spliced(block.statements, old, new), block.result)
            for field, block in blocks_of(statement).items()
        }
        result += new if statement is old else [replace(statement, **blocks)]
    return tuple(result)


def _standing_in(
    program: Program, old: Statement, name: str, new: Sequence[Statement] = ()
) -> Program:
    statements = _renamed(_spliced(program.statements, old, new), {old.name: name})
    outputs = tuple(name if output == old.name else output for output in program.outputs)
    return replace(program, statements=statements, outputs=outputs)


def _with_input(program: Program, name: str, **changes: Any) -> Program:
    inputs = (
        replace(given, **changes) if given.name == name else given for given in program.inputs
    )
    return replace(program, inputs=tuple(inputs))


def lower_order(program: Program) -> Iterator[Program]:
    if gradient := program.gradient:
        yield replace(program, gradient=None)
        yield replace(program, gradient=replace(gradient, order=1))


def earlier_output(program: Program) -> Iterator[Program]:
    for statement in program.statements:
        if statement.dtype in FIELDS or not program.gradient:
            yield replace(program, outputs=(statement.name,))
    for name in program.outputs if len(program.outputs) > 2 else ():
        yield replace(
            program, outputs=tuple(output for output in program.outputs if output != name)
        )


def feed_results(program: Program) -> Iterator[Program]:
    """Replace a statement by an input that holds its result."""
    values = evaluate_everywhere(program)
    for statement in reversed(program.statements):
        if statement.name in program.outputs:
            continue
        value = values[statement.name].astype(numpy_type(statement.dtype))
        rest = tuple(other for other in program.statements if other is not statement)
        for given in (
            Input(statement.name, value),
            Input(statement.name, value, "constant"),
            Input(statement.name, value, unknown=tuple(range(value.ndim))),
        ):
            fed = replace(program, inputs=(*program.inputs, given), statements=rest)
            if program.gradient and statement.dtype in FIELDS:
                yield replace(fed, gradient=replace(program.gradient, source=given.name))
            yield fed


def open_blocks(program: Program) -> Iterator[Program]:
    """Replace a `cond` by a branch, and a loop by one trip."""
    values = evaluate_everywhere(program)
    for statement in reversed(list(walk(program.statements))):
        if isinstance(statement, Cond):
            for block in (statement.then, statement.otherwise):
                yield _standing_in(program, statement, block.result, block.statements)
        elif isinstance(statement, Loop):
            for simpler in (replace(statement, collects=None), replace(statement, rows=None)):
                yield _standing_in(program, statement, statement.name, [simpler])
            yield from _one_trip(program, statement, values)


def _one_trip(program: Program, loop: Loop, values: Mapping[str, Array]) -> Iterator[Program]:
    """Offer the program with only the loop's first trip, and then with only its last."""
    dtypes = {loop.carried: loop.dtype, loop.row: loop.dtype, loop.counter: "int32"}
    last = [
        Input(name, values[name].astype(numpy_type(dtypes[name])))
        for name in dtypes
        if name in values
    ]
    opened = _standing_in(program, loop, loop.body.result, loop.body.statements)
    opened = replace(opened, inputs=(*program.inputs, *last))
    outputs = tuple(loop.start if name == loop.carried else name for name in opened.outputs)
    statements = _renamed(opened.statements, {loop.carried: loop.start})
    yield replace(opened, statements=statements, outputs=outputs)
    if program.gradient and loop.dtype in FIELDS:
        yield replace(opened, gradient=replace(program.gradient, source=loop.carried))
    yield opened


def skip_statements(program: Program) -> Iterator[Program]:
    """Replace a statement by one of its operands."""
    values, dtypes = evaluate_everywhere(program), dtypes_of(program)
    for statement in walk(program.statements):
        dtypes[statement.name] = statement.dtype
        if isinstance(statement, Loop):
            dtypes[statement.carried] = dtypes[statement.row] = statement.dtype
    for statement in reversed(list(walk(program.statements))):
        for name in operands_of(statement):
            fits = values[name].shape == values[statement.name].shape
            if fits and dtypes.get(name) == statement.dtype:
                yield _standing_in(program, statement, name)


def plain_inputs(program: Program) -> Iterator[Program]:
    for given in program.inputs:
        yield _with_input(program, given.name, kind="fed", unknown=())
    for loop in walk(program.statements):
        if isinstance(loop, Loop) and program.input(loop.trips).value > 2:
            yield _with_input(program, loop.trips, value=np.array(2, "int32"))
    if program.gradient:
        yield replace(program, gradient=replace(program.gradient, weighted=False))


def smaller_inputs(program: Program) -> Iterator[Program]:
    """Cut every axis of one length alike, so that operands still fit each other."""
    lengths = {size for given in program.inputs for size in given.value.shape if size > 1}
    for length in sorted(lengths, reverse=True):
        half = length // 2
        for part in (slice(half), slice(half, None), slice(1, None), slice(-1)):
            for only in (None, *range(4)):
                inputs = [_cut(given, length, part, only) for given in program.inputs]
                yield replace(program, inputs=tuple(inputs))


def _cut(given: Input, length: int, part: slice, only: int | None) -> Input:
    index: list[Any] = [
        part if size == length and only in (None, axis) else slice(None)
        for axis, size in enumerate(given.value.shape)
    ]
    return replace(given, value=given.value[(*index, ...)])


def simpler_values(program: Program) -> Iterator[Program]:
    for given in program.inputs:
        zero, one = (b"", b"a") if given.dtype == "string" else (0, 1)
        if (given.value == one).all():
            continue
        yield _with_input(program, given.name, value=np.full_like(given.value, one))
        odd = np.flatnonzero((given.value != zero) & (given.value != one))
        for part in (*np.array_split(odd, 2), *odd[:8, None]):
            value = given.value.copy()
            value.flat[part] = one
            yield _with_input(program, given.name, value=value)


STRUCTURE = (lower_order, earlier_output, feed_results, open_blocks, skip_statements)
DETAIL = (plain_inputs, smaller_inputs, simpler_values)
