"""Finds what a script times, and the loop over which its cost may grow."""

import ast
import bisect
import math
import re

from tfrepro.claims.outline import Outline, position_of
from tfrepro.source.names import FUNCTIONS, Variable

_CLOCK = re.compile(r"(?:\w+\.)*(?:time|perf_counter|monotonic|process_time|\w*timer|now|clock)\w*")
_TIMEIT = re.compile(r"(?:\w+\.)?timeit|timeit\.repeat|.*Timer\(.*\)\.timeit")
_FEWEST_STEPS = 16
_MOST_TIMED_LINES = 50  # their first words are enough to tell one timing from another


def timings(outline: Outline) -> list[tuple[ast.expr, str]]:
    """Find the expressions that give a duration, each with the code that it has timed."""
    found: list[tuple[ast.expr, str]] = []
    clocks, previous = _Clocks(outline), None
    for node in outline.nodes:
        match node:
            case ast.BinOp(end, ast.Sub(), ast.Name() as start):
                first, last = clocks.read_at(start), clocks.read_at(end)
                if first and last and (first, last) != previous:
                    lines = outline.lines[first + 1 : min(last, first + _MOST_TIMED_LINES) + 1]
                    found.append((node, " ".join(lines)))
                    previous = (first, last)
            case ast.Call(func=function) if _TIMEIT.fullmatch(ast.unparse(function)):
                found.append((node, ast.unparse(outline.names.statement_of(node))))
    return [(node, timed) for node, timed in found if not outline.is_traced(node)]


class _Clocks:
    """The variables that hold a reading of the clock."""

    def __init__(self, outline: Outline) -> None:
        self._names = outline.names
        self._lines: dict[Variable | None, list[int]] = {}  # on which each time is set, in order
        for variable, binders in outline.names.bindings.items():
            if any(_reads_a_clock(outline.value_given_by(binder)) for binder in binders):
                self._lines[variable] = sorted(position_of(binder)[0] for binder in binders)

    def read_at(self, node: ast.expr) -> int | None:
        """Give the line on which the clock was read for it, or None if it is no time."""
        if lines := self._lines.get(self._names.variable.get(node)):
            earlier = bisect.bisect_right(lines, node.lineno)
            return lines[earlier - 1] if earlier else node.lineno
        return node.lineno if _reads_a_clock(node) else None


def _reads_a_clock(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Call) and bool(_CLOCK.fullmatch(ast.unparse(node.func)))


def main_loop(outline: Outline) -> list[ast.stmt] | None:
    """Find the body of the loop that does the work, or else of a Keras callback."""
    numbers = _whole_numbers(outline)
    trips: dict[ast.For | ast.While, float] = {}
    for node in outline.nodes:
        if not isinstance(node, ast.For | ast.While):
            continue
        if outline.uses_the_library(node) and not outline.is_traced(node):
            trips[node] = _trips(outline, node, numbers)
    outer = [loop for loop in trips if trips.keys().isdisjoint(outline.names.ancestors(loop))]
    if not outer:
        return _callback_body(outline)
    loop = max(outer, key=lambda loop: (outline.names.scope_of(loop) is outline.tree, trips[loop]))
    for inner in trips:
        if trips[loop] < _FEWEST_STEPS and loop in outline.names.ancestors(inner):
            loop = inner
    return loop.body


def _callback_body(outline: Outline) -> list[ast.stmt] | None:
    for node in outline.nodes:
        if isinstance(node, FUNCTIONS) and re.match(r"on_\w+_end", node.name):
            return node.body
    return None


def _whole_numbers(outline: Outline) -> dict[Variable | None, int]:
    """Find the first whole number that each variable is set to."""
    found: dict[Variable | None, int] = {}
    for variable, binders in outline.names.bindings.items():
        for value in map(outline.value_given_by, binders):
            if isinstance(value, ast.Constant) and isinstance(value.value, int):
                found.setdefault(variable, value.value)
    return found


def _trips(outline: Outline, loop: ast.AST, numbers: dict[Variable | None, int]) -> float:
    """Estimate how often a loop goes round."""
    match getattr(loop, "iter", None):
        case None:
            return math.inf
        case ast.Call(func=ast.Name(id="range"), args=[ast.Constant(value=int(count))]):
            return count
        case ast.Call(func=ast.Name(id="range"), args=[name]):
            return numbers.get(outline.names.variable.get(name), _FEWEST_STEPS)
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return len(items)
    return _FEWEST_STEPS
