"""Reads the code of steps, whose notation `worker/replay/writing.py` describes."""

import ast
import re
from collections.abc import Callable, Iterator
from typing import Any

from tfrepro.source.parsing import syntax_tree

_STEP = re.compile(r"_v(\d+)")


def step_named_by(node: ast.AST) -> int | None:
    found = _STEP.fullmatch(node.id) if isinstance(node, ast.Name) else None
    return int(found[1]) if found else None


def steps_in(node: ast.AST) -> list[int]:
    return [step for inner in ast.walk(node) if (step := step_named_by(inner)) is not None]


def is_a_call_of(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == name


def transformed(node: Any, change: Callable[[Any], Any]) -> Any:
    """Change a tree in place, from the root down. `change` gives a node's replacement, or None."""
    if (replacement := change(node)) is not None:
        return replacement
    for name, value in ast.iter_fields(node):
        if isinstance(value, ast.AST):
            setattr(node, name, transformed(value, change))
        elif isinstance(value, list):
            value[:] = [transformed(e, change) if isinstance(e, ast.AST) else e for e in value]
    return node


def parsed(code: str, *, follows_plain_values: bool) -> ast.Module:
    """Parse code, and choose for each plain value between its step and its literal."""

    def choose(node: Any) -> Any:
        if is_a_call_of(node, "_either"):
            return transformed(node.args[0 if follows_plain_values else 1], choose)
        return None

    tree: ast.Module = transformed(syntax_tree(code), choose)
    return tree


def constants_in(node: ast.AST) -> Iterator[ast.Constant]:
    """Give the constants that are values, and not parts of our notation."""
    if isinstance(node, ast.Constant):
        yield node
    elif not (is_a_call_of(node, "_library") or is_a_call_of(node, "_unknown")):
        for child in ast.iter_child_nodes(node):
            yield from constants_in(child)
