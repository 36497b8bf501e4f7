"""The parts of a script that a run has come through, given where it stopped.

What is under a condition counts only if the run stopped inside it.
"""

import ast
from collections.abc import Iterator, Sequence

from tfrepro.source.names import DEFINITIONS, own_nodes
from tfrepro.source.script import Source


def reached_nodes(script: Source, lines: Sequence[int]) -> set[ast.AST]:
    """Collect them. `lines` are those of the stack, or none for a run that came to its end."""
    stack = {statement for line in lines for statement in script.statements_at(line)}
    definitions = [node for node in script.nodes if isinstance(node, DEFINITIONS)]
    reached = set(_nodes_of(script.names.tree.body, stack))
    while True:
        used = {getattr(node, "id", None) or getattr(node, "attr", None) for node in reached}
        due = [
            definition
            for definition in definitions
            if definition in stack
            or (definition in reached and (definition.name in used or _is_a_hook(definition)))
        ]
        if not due:
            return reached
        for definition in due:
            definitions.remove(definition)
            reached.update(_nodes_of(definition.body, stack))


def _is_a_hook(definition: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
    """Say whether Python or Keras calls such a method of a class that is used."""
    return definition.name in ("__init__", "__call__", "build", "call")


def _nodes_of(block: list[ast.stmt], stack: set[ast.stmt]) -> Iterator[ast.AST]:
    for statement in block:
        if isinstance(statement, DEFINITIONS):
            yield from own_nodes(statement)
            continue
        yield from (node for node in own_nodes(statement) if not isinstance(node, ast.stmt))
        is_conditional = isinstance(statement, ast.If) and "__name__" not in ast.unparse(
            statement.test
        )
        for name in ("body", "orelse", "finalbody"):
            inner = getattr(statement, name, [])
            if stack.intersection(inner) or (name == "body" and not is_conditional):
                yield from _nodes_of(inner, stack)
        if statement in stack:
            return
