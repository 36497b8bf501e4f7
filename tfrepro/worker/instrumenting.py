"""Adds a recorder's calls to a script's syntax tree.

The file stays as it is, and so do its line numbers. AutoGraph reads the file, and so never sees
these calls. A *place* is the text of a statement's first line, which outlasts edits elsewhere.
"""

import ast
import re
from typing import Any, List, Sequence

RECORDER = "_tfrepro_recorder"  # a builtin, while the script runs


def place_in(line: str) -> str:
    """Give the place of the statement that starts on this line."""
    return line.partition("#")[0].strip()[:200]


def words_in(node: ast.AST) -> str:
    """Give the names in an expression, such as "eager_out numpy" for `eager_out.numpy()`."""
    parts = (getattr(part, "id", "") or getattr(part, "attr", "") for part in ast.walk(node))
    return " ".join(reversed(list(filter(None, parts))))[:200]


def name_called_by(node: Any) -> str:
    """Give the last name of the function that a node calls, or nothing."""
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "id", "") or getattr(function, "attr", "")


def text_of(node: ast.AST) -> Any:
    """Give a string literal's text, or None for any other node."""
    value = vars(node).get("s", vars(node).get("value"))
    return value if isinstance(value, str) else None


def parsed_at(code: str, node: ast.AST) -> Any:
    """Parse a statement, and put it on the line of `node`."""
    statement = ast.parse(code).body[0]
    for part in ast.walk(statement):
        ast.copy_location(part, node)
    return statement


class Instrumenter(ast.NodeTransformer):
    """Makes a script tell of its prints, its values, its statements and its `try` blocks."""

    def __init__(self, lines: Sequence[str], *, with_loops: bool) -> None:
        self.lines, self.with_loops = lines, with_loops
        self.around: List[Any] = []  # the statements that hold the node in hand

    @property
    def place(self) -> str:
        return place_in(self.lines[self.around[-1].lineno - 1])

    def is_within(self, *kinds: type) -> bool:
        return any(isinstance(outer, kinds) for outer in self.around)

    def call(self, method: str, node: ast.AST, *literals: Any, then: Sequence[Any] = ()) -> Any:
        """Make a call of the recorder, with some literals and `then` some of the script's nodes."""
        call = parsed_at(f"{RECORDER}.{method}(*{literals!r})", node).value
        call.args += then
        return call

    def under(self, method: str, body: List[Any]) -> Any:
        """Put statements under one of the recorder's context managers."""
        place = place_in(self.lines[body[0].lineno - 1])
        block = parsed_at(f"with {RECORDER}.{method}({place!r}): pass", body[0])
        block.body = body
        return block

    def visit(self, node: Any) -> Any:
        if not isinstance(node, ast.stmt):
            return super().visit(node)
        is_in_line = all(isinstance(outer, (ast.If, ast.With)) for outer in self.around)
        self.around.append(node)
        self.generic_visit(node)
        statement = self.hooked(node, is_in_line)
        self.around.pop()
        is_a_docstring = isinstance(node, ast.Expr) and text_of(node.value) is not None
        acts = isinstance(node, (ast.Expr, ast.Assign, ast.Assert, ast.For, ast.While, ast.With))
        if is_in_line and acts and not is_a_docstring:
            return self.under(
                "inner_statement" if self.is_within(ast.With) else "statement", [statement]
            )
        return statement

    def hooked(self, node: Any, is_in_line: bool) -> Any:
        """Add the hooks of one statement. One that is `is_in_line` runs once at most."""
        if isinstance(node, ast.Try) and node.handlers:
            node.body = [self.under("attempt", node.body)]
        elif isinstance(node, (ast.For, ast.While)) and self.with_loops:
            node.body.insert(0, parsed_at(f"{RECORDER}.step()", node))
            return self.under("loop", [node])
        elif self.with_loops and re.match(r"on_\w+_end$", getattr(node, "name", "")):
            node.body.insert(0, parsed_at(f"{RECORDER}.step()", node))  # of a Keras callback
        elif is_in_line and isinstance(node, ast.Assign):
            words = words_in(node.targets[0])
            node.value = self.call("gave", node, self.place, "variable", words, then=[node.value])
        elif is_in_line and isinstance(node, ast.Expr) and text_of(node.value) is None:
            words = words_in(node.value)
            node.value = self.call("gave", node, self.place, "expression", words, then=[node.value])
        return node

    def visit_Call(self, node: Any) -> Any:
        if name_called_by(node) not in ("print", "pprint", "display"):
            return self.generic_visit(node)
        is_fixed = all(text_of(argument) is not None for argument in node.args)
        is_banner = is_fixed and not self.is_within(ast.If, ast.Try)
        how = "banner" if is_banner else words_in(node.func)
        pieces = [self.piece(argument) for argument in node.args]
        shown = self.call("printed", node, self.place, how, then=pieces)
        node.args = [ast.copy_location(ast.Starred(shown, ast.Load()), node)]
        return node

    def piece(self, node: Any) -> Any:
        """Hook the texts and the values in a print's argument, however it is formatted."""
        is_a_template = isinstance(node, ast.BinOp) and text_of(node.left) is not None
        if isinstance(node, ast.JoinedStr):
            label = ""
            for part in node.values:
                label += text_of(part) or ""
                if isinstance(part, ast.FormattedValue):
                    part.value, label = self.value(part.value, label), ""
        elif is_a_template and isinstance(node.op, ast.Mod) and isinstance(node.right, ast.Tuple):
            node.right.elts = self.filled(text_of(node.left).split("%"), node.right.elts)
        elif is_a_template:
            node.right = self.value(node.right, text_of(node.left).split("%")[0])
        elif name_called_by(node) == "format" and text_of(getattr(node.func, "value", node)):
            node.args = self.filled(re.split("{[^}]*}", text_of(node.func.value)), node.args)
        else:
            return self.value(node, "")
        return node

    def filled(self, labels: List[str], values: List[Any]) -> List[Any]:
        labels += [""] * len(values)
        return [self.value(node, label) for node, label in zip(values, labels)]

    def value(self, node: Any, label: str) -> Any:
        if isinstance(node, ast.Starred):
            return self.visit(node)
        words = words_in(node)
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq):
            words += " equal"
        if any(isinstance(part, ast.Sub) for part in ast.walk(node)):
            words += " minus"
        return self.call("value", node, self.place, label, words, then=[self.visit(node)])
