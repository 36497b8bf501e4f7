"""A script on its way down, and the edits that make another of it."""

import ast
import functools
from dataclasses import dataclass, replace

from tfrepro.shrinking.slices import slice_of
from tfrepro.source.names import Names, own_nodes, statements_in
from tfrepro.source.parsing import check_syntax, syntax_tree
from tfrepro.source.rewriting import Changes, rewritten

_LITERAL_MAKERS = ("constant", "array", "zeros", "ones", "float")


@dataclass(frozen=True)
class Edit:
    """Nodes to replace or to remove."""

    changes: Changes
    lossless: bool = False  # whether all that remains computes what it did


@dataclass(frozen=True, eq=False)
class Draft:
    """A form of the script. Its nodes keep the line numbers of the first, and so their origin."""

    tree: ast.Module
    content: bytes
    culprit: frozenset[int] = frozenset()  # the origins of the statement that fails

    def failing_at(self, line: int) -> "Draft":
        return replace(self, culprit=self.origins_at(line))

    def edited(self, edit: Edit) -> "Draft | None":
        """Make the edit. None if that gives no Python, or uses a name that nothing defines."""
        tree = rewritten(self.tree, edit.changes)
        try:
            text = ast.unparse(tree) + "\n"
            check_syntax(text)
        except (SyntaxError, ValueError):
            return None
        draft = Draft(tree, text.encode(), self.culprit)
        if self.culprit and not draft.failing:
            return None
        return draft if draft.names.undefined <= self.names.undefined else None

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

    def origins_at(self, line: int) -> frozenset[int]:
        """Give the first script's lines that went into the statement on this line."""
        written = statements_in(syntax_tree(self.content))
        pairs = zip(written, statements_in(self.tree), strict=False)
        found = [_origins(statement) for twin, statement in pairs if twin.lineno == line]
        return frozenset().union(*found)

    @functools.cached_property
    def failing(self) -> list[ast.stmt]:
        return [
            statement
            for statement in statements_in(self.tree)
            if _origins(statement) & self.culprit
        ]

    @functools.cached_property
    def relevant(self) -> set[ast.stmt]:
        return slice_of(self.names, self.failing)

    def touches_the_relevant(self, edit: Edit) -> bool:
        return any(self.names.statement_of(node) in self.relevant for node in edit.changes)


def _origins(statement: ast.stmt) -> frozenset[int]:
    return frozenset(getattr(node, "lineno", 0) for node in own_nodes(statement)) - {0}


def is_literal(node: ast.AST) -> bool:
    """Tell whether it is a plain value, such as `[1, -2]` or `tf.ones([2], "int32")`."""
    match node:
        case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name)):
            values = [*node.args, *(keyword.value for keyword in node.keywords)]
            return name in _LITERAL_MAKERS and all(map(is_literal, values))
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return all(map(is_literal, items))
        case ast.UnaryOp(operand=operand):
            return is_literal(operand)
    return isinstance(node, ast.Constant)
