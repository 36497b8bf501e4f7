"""Hypothesis strategies for programs, tensors, shapes and loop counts."""

from collections.abc import Iterable, Sequence

from hypothesis import reject
from hypothesis import strategies as st

from tfrepro.errors import UsageError
from tfrepro.fuzz.builder import Builder, Grammar
from tfrepro.fuzz.dtypes import DTYPES
from tfrepro.fuzz.ops import named
from tfrepro.fuzz.program import Program
from tfrepro.fuzz.values import check_dtypes, shapes, tensors, trip_counts

__all__ = ["programs", "shapes", "tensors", "trip_counts"]

# A name that is there twice is drawn twice as often.
USUAL_DTYPES = (*["float32"] * 10, *["float64"] * 4, "complex64", "int32", *DTYPES)
USUAL_ORDERS = (0, 0, 0, 1, 2)


def programs(
    *,
    ops: Iterable[str] | None = None,
    dtypes: Sequence[str] = USUAL_DTYPES,
    max_statements: int = 8,
    control_flow: bool = True,
    max_trips: int = 8,
    orders: Sequence[int] = USUAL_ORDERS,
) -> st.SearchStrategy[Program]:
    """Draw valid programs of these `ops`, on inputs of these `dtypes`.

    `orders` says how often a program may be differentiated: 0, 1 or 2 times.
    """
    check_dtypes(dtypes)
    trip_counts(max_trips)
    if max_statements < 1:
        raise UsageError(f"`max_statements` is {max_statements}: give 1 or more.")
    if not set(orders) <= {0, 1, 2}:
        raise UsageError(f"`orders` is {list(orders)}: choose among 0, 1 and 2.")
    return programs_of(Grammar(named(ops), dtypes, max_statements, control_flow, max_trips, orders))


def programs_of(grammar: Grammar, *, one_loop: bool = False) -> st.SearchStrategy[Program]:
    if not any(map(grammar.dtypes_at, grammar.orders)):
        raise UsageError("None of these ops suits these types and orders: allow more of them.")

    @st.composite
    def program(draw: st.DrawFn) -> Program:
        builder = Builder(draw, grammar)
        return (builder.loop_program() if one_loop else builder.program()) or reject()

    return program()
