"""A script on its way down, and the edits that make another of it."""

import ast
import functools
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tfrepro.minimize.names import Names, own_nodes, statements_in
from tfrepro.minimize.slices import slice_of

Changes = Mapping[Any, Any]  # from a node to a node, to a list of nodes, or to None

_LITERAL_MAKERS = ("constant", "array", "zeros", "ones", "float")


@dataclass(frozen=True)
class Edit:
    changes: Changes
    lossless: bool = False  # whether all that remains computes what it did


def removal(*nodes: ast.AST) -> dict[ast.AST, Any]:
    return {node: [] for node in nodes}


def expression(text: str) -> ast.expr:
    """A new node. It has no origin, which line 0 stands for."""
    node = ast.parse(text, mode="eval").body
    return ast.increment_lineno(node, -1)


def rewritten(node: Any, changes: Changes) -> Any:
    """A copy with the changes made, also inside what they put in. A list is spliced in."""
    if isinstance(node, list):
        copies = (rewritten(item, changes) for item in node)
        return [each for copy in copies for each in (copy if isinstance(copy, list) else [copy])]
    if not isinstance(node, ast.AST):
        return node
    if node in changes:
        return rewritten(changes[node], {k: v for k, v in changes.items() if k is not node})
    copy: Any = type(node)(**{k: rewritten(v, changes) for k, v in ast.iter_fields(node)})
    copy.lineno = getattr(node, "lineno", 0)
    if getattr(copy, "body", None) == [] and not isinstance(copy, ast.Module):
        copy.body = [ast.Pass(lineno=0, col_offset=0)]
    return copy


@dataclass(frozen=True, eq=False)
class Program:
    """Its nodes keep the line numbers of the first script, and so remember where they are from."""

    tree: ast.Module
    content: bytes
    culprit: frozenset[int] = frozenset()  # the origins of the statement that fails

    def edited(self, changes: Changes) -> "Program | None":
        """None if that would be no Python, or would use a name that nothing defines."""
        tree = rewritten(self.tree, changes)
        try:
            text = ast.unparse(tree) + "\n"
            with warnings.catch_warnings(action="ignore"):
                compile(text, "edited", "exec", dont_inherit=True)
        except (SyntaxError, ValueError):
            return None
        program = Program(tree, text.encode(), self.culprit)
        if self.culprit and not program.failing:
            return None
        return program if program.names.undefined <= self.names.undefined else None

    @functools.cached_property
    def names(self) -> Names:
        return Names(self.tree)

    @functools.cached_property
    def size(self) -> tuple[int, int, int, float]:
        """Every step lowers this, so the search ends. A value is simpler than its computation."""
        nodes = list(ast.walk(self.tree))
        values = (node.value for node in nodes if isinstance(node, ast.Constant))
        return (
            sum(isinstance(node, ast.stmt) and not isinstance(node, ast.Pass) for node in nodes),
            sum(isinstance(node, ast.Call) and not is_literal(node) for node in nodes),
            len(ast.unparse(self.tree)),
            sum(min(abs(value), 1e300) for value in values if isinstance(value, int | float)),
        )

    def origins_at(self, line: int | None) -> frozenset[int]:
        """Of the statement that starts on this line of `content`."""
        with warnings.catch_warnings(action="ignore"):
            written = statements_in(ast.parse(self.content))
        pairs = zip(written, statements_in(self.tree), strict=False)
        found = [_origins(statement) for each, statement in pairs if each.lineno == line]
        return frozenset().union(*found)

    @functools.cached_property
    def failing(self) -> list[ast.stmt]:
        return [each for each in statements_in(self.tree) if _origins(each) & self.culprit]

    @functools.cached_property
    def relevant(self) -> set[ast.stmt]:
        return slice_of(self.names, self.failing)

    def touches_the_relevant(self, edit: Edit) -> bool:
        return any(self.names.statement_of(node) in self.relevant for node in edit.changes)


def _origins(statement: ast.stmt) -> frozenset[int]:
    return frozenset(getattr(node, "lineno", 0) for node in own_nodes(statement)) - {0}


def is_literal(node: ast.AST) -> bool:
    """Such as `[1, -2]` or `tf.ones([2], "int32")`."""
    match node:
        case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name)):
            values = [*node.args, *(keyword.value for keyword in node.keywords)]
            return name in _LITERAL_MAKERS and all(map(is_literal, values))
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return all(map(is_literal, items))
        case ast.UnaryOp(operand=operand):
            return is_literal(operand)
    return isinstance(node, ast.Constant)
