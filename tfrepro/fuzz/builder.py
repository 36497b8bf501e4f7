"""Draws a program, one statement at a time.

Each statement is run with NumPy as it is drawn, and is kept only if its result is defined. So the
next one knows the real shapes, and the whole is valid by construction.
"""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from hypothesis import strategies as st

from tfrepro.fuzz.derivatives import require_slope
from tfrepro.fuzz.dtypes import BOOL, COMPLEX, FIELDS, STRING, name_of, numpy_type, offered, widened
from tfrepro.fuzz.ops import OPS, rules
from tfrepro.fuzz.ops.op import Array, Op, Palette, Shape, T, lies_within
from tfrepro.fuzz.program import (
    Block,
    Cond,
    Gradient,
    Input,
    Loop,
    OpCall,
    Program,
    Statement,
    operands_of,
    walk,
)
from tfrepro.fuzz.reference import Undefined, Values, execute
from tfrepro.fuzz.values import shape_from, tensor_from

_ATTEMPTS = 6
_MOST_IN_AN_INPUT = 1000
_CHOICES = st.binary(min_size=128, max_size=128)  # a draw for each choice would be slow
_DEEPEST = 2  # blocks within blocks
_KINDS: Sequence[Literal["fed", "constant", "variable"]] = (
    *("fed", "fed", "fed", "fed"),
    *("constant", "constant", "variable"),
)


@dataclass(frozen=True)
class Grammar:
    """What programs may be made of."""

    ops: Sequence[Op]
    dtypes: Sequence[str]
    max_statements: int = 8
    control_flow: bool = True
    max_trips: int = 8
    orders: Sequence[int] = (0, 1, 2)

    @functools.cached_property
    def ops_for(self) -> dict[str, list[Op]]:
        dtypes = dict.fromkeys(dtype for op in self.ops for dtype in op.dtypes)
        # An op with axes or other attributes has more cases to cover, so it is drawn more often.
        varied = [op for op in self.ops if op.rule not in (rules.unary, rules.binary)]
        ops = [*self.ops, *varied]
        return {dtype: [op for op in ops if dtype in op.dtypes] for dtype in dtypes}

    def dtypes_at(self, order: int) -> list[str]:
        usable = [dtype for dtype in self.dtypes if dtype in self.ops_for]
        return [dtype for dtype in usable if dtype in FIELDS or not order]

    def on(self, release: tuple[int, ...]) -> "Grammar":
        """Leave out the ops and types that this release is too old for."""
        ops = [op for op in self.ops if release >= op.since]
        return replace(self, ops=ops, dtypes=offered(self.dtypes, release))


class Builder:
    """The maker of one valid program, statement by statement."""

    def __init__(self, draw: st.DrawFn, grammar: Grammar) -> None:
        self._draw = draw
        self._unused = b""  # of the choices that have been drawn
        self._grammar = grammar
        self._order = self.one_of([order for order in grammar.orders if grammar.dtypes_at(order)])
        self._dtype = self.one_of(grammar.dtypes_at(self._order))
        # One kink silences the gradient oracle. A few are left in, to find errors and shapes.
        self._smooth = bool(self._order) and not self._one_in(5)
        self._inputs: list[Input] = []
        self._statements: list[Statement] = []  # of the block that is being drawn
        self._visible: list[str] = []
        self._values: Values = {}
        self._dtypes: dict[str, str] = {}
        self._numbers = itertools.count()
        self._depth = 0
        self._operands: list[str] = []  # of the call that is being drawn

    def program(self) -> Program | None:
        """Build a program. None if nothing that was drawn is defined."""
        most = self._grammar.max_statements
        has_blocks = self._grammar.control_flow and self._one_in(6)
        for _ in range(self.integer(1, min(most, 4) if self._order or has_blocks else most)):
            self._add_any(has_blocks)
            if any(isinstance(s, OpCall) and not s.op.has_reference for s in self._statements[:1]):
                break  # its values are unknown, so nothing can be built on them
        return self._finish()

    def loop_program(self) -> Program | None:
        """Build one loop whose trip count can be changed freely."""
        self._attempt(lambda: self._loop(reads_rows=False))
        return self._finish()

    # The `Operands` of a shape rule.

    def integer(self, low: int, high: int) -> int:
        # Bytes are drawn evenly, where integers would favour the ends and constants in the code.
        return low if low == high else low + int.from_bytes(self._choices(2)) % (high - low + 1)

    def one_of(self, options: Sequence[T]) -> T:
        return options[self.integer(0, len(options) - 1)]

    def allows(self, dtype: str) -> bool:
        return dtype in self._grammar.dtypes

    def first(
        self,
        least_rank: int = 0,
        most_rank: int = 4,
        *,
        square: bool = False,
        last: int | None = None,
        among: Palette = (),
    ) -> Shape:
        def fits(shape: Shape) -> bool:
            if not least_rank <= len(shape) <= most_rank:
                return False
            return shape[-1] == (last or shape[-2]) if square or last else True

        if fitting := self._fitting(fits, self._dtype, among):
            # Mostly the latest, which makes a chain. An earlier one makes a diamond.
            name = self.one_of(fitting) if self._one_in(5) else fitting[-1]
        else:
            shape = shape_from(self._choices(1 + most_rank), least_rank, most_rank)
            if square or last:
                side = last or min(shape[-1], 4)
                shape = (*shape[:-2], side, side) if square else (*shape[:-1], side)
            name = self._new_input(shape, self._dtype, among)
        self._operands.append(name)
        return self._values[name].shape

    def shaped(
        self, shape: Sequence[int], dtype: str | None = None, *, among: Palette = ()
    ) -> None:
        name = self._old_or_new(lambda other: other == tuple(shape), shape, dtype, among)
        self._operands.append(name)

    def broadcasting(self, shape: Shape, dtype: str | None = None) -> Shape:
        def fits(other: Shape) -> bool:
            return all(
                a == b or 1 in (a, b) for a, b in zip(shape[::-1], other[::-1], strict=False)
            )

        new = shape
        if self._one_in(2):
            kept = shape[self.integer(0, len(shape)) :]
            new = tuple(self.one_of([size, 1 if size != 1 else 3]) for size in kept)
        name = self._old_or_new(fits, new, dtype)
        self._operands.insert(len(self._operands) - self._one_in(3), name)
        return self._values[name].shape

    # Values.

    def _choices(self, count: int) -> bytes:
        while len(self._unused) < count:
            self._unused += self._draw(_CHOICES)
        taken, self._unused = self._unused[:count], self._unused[count:]
        return taken

    def _one_in(self, count: int) -> bool:
        return self.integer(1, count) == count

    def _fitting(self, fits: Callable[[Shape], bool], dtype: str, among: Palette = ()) -> list[str]:
        of_type = (name for name in self._visible if self._dtypes[name] == dtype)
        fitting = [name for name in of_type if fits(self._values[name].shape)]
        return [name for name in fitting if not among or lies_within(self._values[name], among)]

    def _old_or_new(
        self,
        fits: Callable[[Shape], bool],
        shape: Sequence[int],
        dtype: str | None,
        among: Palette = (),
    ) -> str:
        fitting = self._fitting(fits, dtype or self._dtype, among)
        if fitting and self._one_in(2):
            return self.one_of(fitting)
        return self._new_input(shape, dtype or self._dtype, among)

    def _tensor(
        self, shape: Sequence[int], dtype: str, extreme: bool, among: Palette = ()
    ) -> Array:
        size = math.prod(shape)
        if size > _MOST_IN_AN_INPUT:
            raise Undefined("too large")
        choices = self._choices(1 + size)
        return tensor_from(choices, dtype, tuple(shape), extreme=extreme, among=among)

    def _new_input(self, shape: Sequence[int], dtype: str, among: Palette) -> str:
        name = self._declare(self._tensor(shape, dtype, not self._order, among))
        self._visible.insert(0, name)
        return name

    def _declare(self, value: Array, kinds: int = len(_KINDS)) -> str:
        kind = self.one_of(_KINDS[:kinds])
        axes = range(value.ndim if kind == "fed" and self._one_in(3) else 0)
        unknown = tuple(axis for axis in axes if not self._one_in(3))
        name = f"x{next(self._numbers)}"
        self._inputs.append(Input(name, value, kind, unknown))
        self._values[name], self._dtypes[name] = widened(value), name_of(value)
        return name

    def _show(self, name: str, value: Array, dtype: str) -> None:
        self._values[name], self._dtypes[name] = value, dtype
        self._visible.append(name)

    # Statements.

    def _add_any(self, with_blocks: bool) -> None:
        with_blocks &= self._dtype not in STRING
        if with_blocks and self._depth < _DEEPEST and self._one_in(2 + 2 * self._depth):
            self._attempt(self._cond if self._one_in(3) else self._loop)
        else:
            self._attempt(self._call)

    def _attempt(self, make: Callable[[], Statement]) -> None:
        for _ in range(_ATTEMPTS):
            with contextlib.suppress(Undefined):
                self._add(make())
                return

    def _add(self, statement: Statement) -> str:
        execute([statement], self._values)
        self._statements.append(statement)
        self._show(statement.name, self._values[statement.name], statement.dtype)
        stays = self._depth or (self._order and statement.dtype not in FIELDS)
        if not stays and statement.dtype in self._grammar.ops_for and not self._one_in(3):
            self._dtype = statement.dtype
        return statement.name

    def _name(self) -> str:
        return f"t{next(self._numbers)}"

    def _next_op(self) -> Op:
        return self.one_of(self._grammar.ops_for[self._dtype])

    def _call(self) -> OpCall:
        op = self._next_op()
        if not op.has_reference and (self._statements or self._depth):
            raise Undefined("there is no telling how it would magnify an operand's rounding")
        self._operands = []
        attributes = op.rule(self)
        dtype = attributes.get("dtype") or op.result_for(self._dtype)
        call = OpCall(self._name(), dtype, op, tuple(self._operands), attributes)
        if self._smooth and op.has_reference:
            require_slope(call, [self._values[name] for name in call.operands])
        return call

    def _glue(self, op: str, *operands: str, **attributes: object) -> str:
        dtype = OPS[op].result_for(self._dtypes[operands[0]])
        return self._add(OpCall(self._name(), dtype, OPS[op], operands, attributes))

    def _subject(self) -> str:
        if self._dtype in STRING:
            raise Undefined("strings cannot be summed to end a block")
        self._operands = []
        self.first(0, 3)
        return self._operands[0]

    @contextlib.contextmanager
    def _scope(self) -> Iterator[None]:
        outer = self._statements, self._visible
        self._statements, self._visible = [], list(self._visible)
        self._depth += 1
        try:
            yield
        finally:
            self._statements, self._visible = outer
            self._depth -= 1

    def _block(self, subject: str) -> Block:
        """Build statements that start from `subject`, and end in a tensor of its shape and type."""
        self._visible.append(subject)
        for _ in range(self.integer(1, 3)):
            self._add_any(with_blocks=True)
        result = self._fitting(lambda shape: True, self._dtype)[-1]
        if self._values[result].shape != self._values[subject].shape:
            total, join = ("any", "logical_or") if self._dtype == "bool" else ("sum", "add")
            result = self._glue(f"reduce_{total}", result, axis=None, keep=False)
            result = self._glue(join, subject, result)
        return Block(tuple(self._statements), result)

    def _cond(self) -> Cond:
        subject = self._subject()
        scalars = [name for name in self._visible if not self._values[name].ndim]
        scalars = [name for name in scalars if self._dtypes[name] not in COMPLEX + STRING]
        scalar = self.one_of(scalars) if scalars else ""
        if scalar and self._dtypes[scalar] not in BOOL:
            bound = self._declare(np.array(self.integer(0, 2), numpy_type(self._dtypes[scalar])))
            predicate = self._glue("less", scalar, bound)
            self._dtype = self._dtypes[subject]
        else:
            predicate = scalar if scalars else self._declare(np.array(self._one_in(2)))
        branches = []
        for _ in range(2):
            with self._scope():
                branches.append(self._block(subject))
        return Cond(self._name(), self._dtype, predicate, *branches)

    def _loop(self, reads_rows: bool = True) -> Loop:
        start = self._subject()
        value = self._values[start]
        most = self._grammar.max_trips
        trips = self.integer(0, self.one_of([min(3, most), most]))
        count = self._declare(np.array(trips, "int32"), kinds=len(_KINDS) - 1)
        loop = Loop(self._name(), self._dtype, start, count, Block((), start), self._one_in(4))
        with self._scope():
            self._show(loop.carried, value, loop.dtype)
            subject = loop.carried
            if not loop.unrolled:
                self._show(loop.counter, np.array(0, "int32"), "int32")
                loop = replace(loop, collects=value.shape if self._one_in(3) else None)
                if reads_rows and trips and loop.dtype != "bool" and self._one_in(4):
                    shape = (trips, *value.shape)
                    rows = self._declare(self._tensor(shape, loop.dtype, extreme=False))
                    loop = replace(loop, rows=rows)
                    self._show(loop.row, self._values[rows][0, ...], loop.dtype)
                    subject = self._glue("add", subject, loop.row)
            return replace(loop, body=self._block(subject))

    def _finish(self) -> Program | None:
        statements = tuple(self._statements)
        floats = [statement.name for statement in statements if statement.dtype in FIELDS]
        read = {name for statement in walk(statements) for name in operands_of(statement)}
        outputs = [
            statement.name
            for statement in statements
            if statement.name not in read or self._one_in(8)
        ]
        if self._order:
            outputs = floats[-1:]
        if not outputs:
            return None
        program = Program(tuple(self._inputs), statements, tuple(outputs)).pruned()
        sources = [given.name for given in program.inputs if given.dtype in FIELDS]
        if not self._order:
            return program
        if not sources:
            return None
        source = self.one_of(sources) if self._one_in(3) else sources[0]
        return replace(program, gradient=Gradient(source, self._order))
