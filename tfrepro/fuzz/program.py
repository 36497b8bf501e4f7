"""A program: inputs, then statements that each give one tensor a name."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from tfrepro.fuzz.dtypes import name_of
from tfrepro.fuzz.ops.op import Array, Op


@dataclass(frozen=True, eq=False)
class Input:
    """A value that a program starts from."""

    name: str
    value: Array
    kind: Literal["fed", "constant", "variable"] = "fed"
    unknown: tuple[int, ...] = ()  # the axes whose size a graph is not told

    @property
    def dtype(self) -> str:
        return name_of(self.value)


@dataclass(frozen=True, eq=False)
class OpCall:
    """A statement that applies one op."""

    name: str
    dtype: str
    op: Op
    operands: tuple[str, ...]
    attributes: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Block:
    """The statements of a branch or of a loop's body, and the name of their result."""

    statements: tuple["Statement", ...]
    result: str


@dataclass(frozen=True, eq=False)
class Cond:
    """A statement that takes one of two branches."""

    name: str
    dtype: str
    predicate: str
    then: Block
    otherwise: Block


@dataclass(frozen=True, eq=False)
class Loop:
    """Passes `start` through the body, `trips` times. The body keeps its shape and type."""

    name: str
    dtype: str
    start: str
    trips: str  # an input
    body: Block
    unrolled: bool = False  # a Python loop, which makes a deep graph, and no `while_loop`
    collects: tuple[int, ...] | None = None  # it gives each trip's result, of this shape, stacked
    rows: str | None = None  # an input, of which each trip reads a row through a TensorArray

    @property
    def carried(self) -> str:
        return f"{self.name}_value"

    @property
    def counter(self) -> str:
        return f"{self.name}_trip"

    @property
    def row(self) -> str:
        return f"{self.name}_row"


Statement = OpCall | Cond | Loop


@dataclass(frozen=True)
class Gradient:
    """The program gives the gradient of its output's sum, or the gradient of that one's sum.

    Of a complex sum it is the real part. By a complex source, the gradient's real and imaginary
    parts are the derivatives by the source's.
    """

    source: str
    order: int
    weighted: bool = True  # so that errors which cancel in a plain sum still show

    def weights(self, like: Array) -> Array:
        places = np.arange(like.size) * self.weighted
        pattern: Array = (1 + places % 5 / 4) * np.where(places % 4 == 1, -1, 1)
        if like.dtype.kind == "c":
            pattern = pattern + places % 3 / 2j
        return pattern.reshape(like.shape).astype(like.dtype)


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    """A generated computation: its inputs, its statements, and what is asked of them."""

    inputs: tuple[Input, ...]
    statements: tuple[Statement, ...]
    outputs: tuple[str, ...]
    gradient: Gradient | None = None

    def __repr__(self) -> str:
        steps = [label(statement) for statement in walk(self.statements)]
        return f"<Program: {', '.join(steps + ['gradient'] * self.order)}>"

    @property
    def order(self) -> int:
        return self.gradient.order if self.gradient else 0

    @property
    def has_reference(self) -> bool:
        """If not, it is one op that NumPy lacks, and only another setup can judge its values."""
        return all(
            statement.op.has_reference
            for statement in self.statements
            if isinstance(statement, OpCall)
        )

    def input(self, name: str) -> Input:
        return next(given for given in self.inputs if given.name == name)

    def pruned(self) -> "Program":
        """Leave out what no output depends on."""
        needed = {*self.outputs, *([self.gradient.source] if self.gradient else [])}
        statements = _prune(self.statements, needed)
        inputs = tuple(given for given in self.inputs if given.name in needed)
        return replace(self, inputs=inputs, statements=statements)


def label(statement: Statement) -> str:
    match statement:
        case OpCall():
            return statement.op.name
        case Cond():
            return "cond"
        case Loop(collects=None, rows=None):
            return "unrolled loop" if statement.unrolled else "while_loop"
    return "TensorArray"


def blocks_of(statement: Statement) -> dict[str, Block]:
    """Return a statement's blocks, by the name of the field."""
    return {name: held for name, held in vars(statement).items() if isinstance(held, Block)}


def operands_of(statement: Statement) -> tuple[str, ...]:
    """List what the statement itself reads, and not what its blocks do."""
    match statement:
        case OpCall():
            return statement.operands
        case Cond():
            return (statement.predicate,)
    return (statement.start, statement.trips, *filter(None, [statement.rows]))


def walk(statements: tuple[Statement, ...]) -> Iterator[Statement]:
    """Yield every statement, each after those of its blocks."""
    for statement in statements:
        for block in blocks_of(statement).values():
            yield from walk(block.statements)
        yield statement


def has_control_flow(program: Program) -> bool:
    """Say whether its graph has a branch or a loop. An unrolled loop leaves none."""
    return any(
        statement.op.branches
        if isinstance(statement, OpCall)
        else isinstance(statement, Cond) or not statement.unrolled
        for statement in walk(program.statements)
    )


def _prune(statements: tuple[Statement, ...], needed: set[str]) -> tuple[Statement, ...]:
    """Keep the statements that are `needed`, and add to that set all that they read."""
    kept = []
    for statement in reversed(statements):
        if statement.name in needed:
            blocks: dict[str, Any] = {}
            for name, block in blocks_of(statement).items():
                needed.add(block.result)
                blocks[name] = Block(_prune(block.statements, needed), block.result)
            needed.update(operands_of(statement))
            kept.append(replace(statement, **blocks))
    return tuple(reversed(kept))
