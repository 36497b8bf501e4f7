"""Finds what a script times, and the loop over which its cost may grow."""

import ast
import math
import re

from tfrepro.claims.landmarks import Landmarks, position_of
from tfrepro.source.names import FUNCTIONS

_CLOCK = re.compile(r"(?:\w+\.)*(?:time|perf_counter|monotonic|process_time|\w*timer|now|clock)\w*")
_TIMEIT = re.compile(r"(?:\w+\.)?timeit|timeit\.repeat|.*Timer\(.*\)\.timeit")
_FEWEST_STEPS = 16


def timings(marks: Landmarks) -> list[tuple[ast.expr, str]]:
    """The expressions that give a duration, each with the code that it has timed."""
    found: list[tuple[ast.expr, str]] = []
    lines, previous = marks.code.split("\n"), slice(0)
    for node in marks.nodes:
        match node:
            case ast.BinOp(end, ast.Sub(), ast.Name() as start):
                span = slice(_read_at(marks, start), _read_at(marks, end))
                if _is_a_time(marks, start) and _is_a_time(marks, end) and span != previous:
                    found.append((node, " ".join(lines[span])))
                    previous = span
            case ast.Call(func=function) if _TIMEIT.fullmatch(ast.unparse(function)):
                found.append((node, ast.unparse(marks.names.statement_of(node))))
    return [(node, timed) for node, timed in found if not marks.is_traced(node)]


def _is_a_time(marks: Landmarks, node: ast.expr) -> bool:
    values = marks.values_of(node) if isinstance(node, ast.Name) else [node]
    return any(isinstance(v, ast.Call) and _CLOCK.fullmatch(ast.unparse(v.func)) for v in values)


def _read_at(marks: Landmarks, node: ast.expr) -> int:
    """The line on which the clock was read for it."""
    lines = (position_of(each)[0] for each in marks.binders_of(node))
    return max((each for each in lines if each <= node.lineno), default=node.lineno)


def main_loop(marks: Landmarks) -> list[ast.stmt] | None:
    """The body of the loop that does the work, or else of a Keras callback."""
    every = (node for node in marks.nodes if isinstance(node, ast.For | ast.While))
    loops = [each for each in every if marks.uses_the_library(each) and not marks.is_traced(each)]
    outer = [each for each in loops if set(loops).isdisjoint(marks.names.ancestors(each))]
    if not outer:
        functions = (node for node in marks.nodes if isinstance(node, FUNCTIONS))
        return next((each.body for each in functions if re.match(r"on_\w+_end", each.name)), None)
    loop = max(outer, key=lambda n: (marks.names.scope_of(n) is marks.tree, _trips(marks, n)))
    for inner in loops:
        if _trips(marks, loop) < _FEWEST_STEPS and loop in marks.names.ancestors(inner):
            loop = inner
    return loop.body


def _trips(marks: Landmarks, loop: ast.For | ast.While) -> float:
    match getattr(loop, "iter", None):
        case None:
            return math.inf
        case ast.Call(func=ast.Name(id="range"), args=[count]):
            for value in marks.values_of(count) or [count]:
                if isinstance(value, ast.Constant) and isinstance(value.value, int):
                    return value.value
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return len(items)
    return _FEWEST_STEPS
