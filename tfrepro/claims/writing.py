"""Writes a claim into a script, so that it fails under plain Python where the bug is.

The reporter's lines and comments stay. They are indented under the check, and a few gain a call.
"""

import ast
import functools
import itertools
import re
from collections.abc import Iterator
from typing import Any

from tfrepro.claims.claim import Claim
from tfrepro.claims.clocks import main_loop, timings
from tfrepro.claims.outline import BARE_RESULT, Outline, outline_of, position_of
from tfrepro.claims.sides import compared, may_be_compared
from tfrepro.source.copying import copy_checks, name_in_copy, names_taken_by
from tfrepro.source.parsing import parse
from tfrepro.source.rewriting import expression, formatted, rewritten

_LONGEST_QUOTE = 90
_HAS_NO_VALUE = re.compile(
    r"print\(|display\(|assert|seed\(|\.(?:set_|enable_|disable_)|\.(?:compile|build|summary|fit)\("
    r"|(?<!tf)(?<!np)(?<!ops)(?<!math)\.add\("
)
_PREFACE = "# These definitions check the report's claim. Its own code is at the end of the file.\n"


class _Editor:
    """Collects edits to a script's text, by the nodes of its tree."""

    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._lines = [f"{line}\n".encode() for line in outline.code.split("\n")]
        self._starts = [0, *itertools.accumulate(map(len, self._lines))]
        self._edits: list[tuple[int, int, str]] = []
        self._in_strings: dict[ast.AST, dict[ast.AST, Any]] = {}

    def _span(self, node: Any) -> tuple[int, int]:
        return (
            self._starts[node.lineno - 1] + node.col_offset,
            self._starts[node.end_lineno - 1] + node.end_col_offset,
        )

    def _separator(self, statement: ast.stmt) -> str:
        """Give what stands between this statement and one that is added beside it."""
        before = self._lines[statement.lineno - 1][: statement.col_offset].decode()
        return "; " if before.strip() else f"\n{before}"

    def replace(self, node: ast.AST, text: str) -> None:
        self._edits.append((*self._span(node), text))

    def wrap(self, node: ast.expr, call: str, closing: str = ")") -> None:
        """Make it the last argument of a call, which `call` is the start of."""
        ancestors = self._outline.names.ancestors(node)
        outer = [ancestor for ancestor in ancestors if isinstance(ancestor, ast.JoinedStr)]
        if outer:  # Python 3.11 has no reliable positions in there
            wrapped = expression(f"{call}{ast.unparse(node)}{closing}")
            self._in_strings.setdefault(outer[-1], {})[node] = wrapped
        else:
            start, end = self._span(node)
            self._edits += [(start, start, call), (end, end, closing)]

    def before(self, statement: ast.stmt, text: str) -> None:
        first = min([statement, *getattr(statement, "decorator_list", [])], key=position_of)
        start = self._starts[first.lineno - 1] + statement.col_offset
        self._edits.append((start, start, text + self._separator(statement)))

    def after(self, statement: ast.stmt, text: str) -> None:
        separator, end = self._separator(statement), self._span(statement)[1]
        if separator != "; ":  # past its comment
            end = self._starts[statement.end_lineno or 0] - 1
        self._edits.append((end, end, separator + text))

    def tolerate(self, statement: ast.stmt) -> None:
        """Put a statement that has a line of its own under a `try`."""
        separator = self._separator(statement)
        if separator != "; ":
            self.before(statement, "try:  # it raises on purpose")
            start, _ = self._span(statement)
            self._edits.append((start, start, "    "))
            self.after(statement, f"except Exception:{separator}    pass")

    def result(self) -> str:
        for string, changes in self._in_strings.items():
            self.replace(string, ast.unparse(rewritten(string, changes)))
        content, parts, position = b"".join(self._lines), [], 0
        for start, end, text in sorted(self._edits, key=lambda edit: edit[0]):
            parts += [content[position:start].decode(), text]
            position = max(position, end)
        return "".join([*parts, content[position:].decode()]).rstrip("\n") + "\n"


@functools.lru_cache(maxsize=8)  # a reading is first tried, and then written
def with_check(code: str, claim: Claim) -> str | None:
    """Give the script that checks the claim. None if the code has nothing to check it on."""
    if not (claim.is_checked or claim.contrasts):
        return code
    if not (outline := outline_of(code)):
        return None
    if claim.kind == "expression":
        return _with_expression(code, claim.condition)
    name = name_in_copy("claim", frozenset(outline.names.defined - {"*"}))
    editor = _Editor(outline)
    if claim.contrasts:
        for statement in outline.steps:
            if ast.unparse(statement) in claim.contrasts:
                editor.tolerate(statement)
    if not claim.check:
        return editor.result()
    if not _hook_up(claim, outline, editor, name):
        return None
    checked = _under_the_check(editor.result(), claim, name)
    return checked if parse(checked) else None


def _hook_up(claim: Claim, outline: Outline, editor: _Editor, name: str) -> bool:
    """Make the script tell the check what it needs to know. False if it has no such place."""
    assert claim.check
    check = claim.check.name
    named = _statements_named_by(claim, outline)
    if check in ("MayRefuse", "Raises", "ShouldRaise", "FareAlike"):
        for attempt in outline.tries:
            if check != "ShouldRaise" or attempt.body[-1] in named:
                for handler in attempt.handlers:
                    editor.before(handler.body[0], f"{name}.caught()")
    loop = main_loop(outline)
    if claim.kind == "hang" and loop:
        editor.before(loop[0], f"{name}.goes_on()")
    match check:
        case "ShouldRaise" | "FareAlike":
            for statement in named if claim.statements else outline.tree.body[-1:]:
                if isinstance(statement, ast.Return) and statement.value:
                    editor.wrap(statement.value, f"{name}.ran_through(")
                else:
                    editor.after(statement, f"{name}.ran_through()")
            return outline.acts and bool(named or not claim.statements)
        case "Prints":
            for call in outline.prints:
                if call in outline.results:
                    editor.replace(call.func, f"{name}.print")
                elif isinstance(call.func, ast.Attribute):
                    editor.replace(call.func, "print")  # tf.print writes past Python
        case "Agree":
            groups = compared(outline) or may_be_compared(outline)
            for group, sides in enumerate(groups):
                for side, node in enumerate(sides):
                    editor.wrap(node, f"{name}.side({group}, {side}, ")
            return bool(groups)
        case "NotSlower":
            for node, timed in timings(outline):
                editor.wrap(node, f"{name}.took({_words_of(timed)!r}, ")
            for statement in named:
                if isinstance(statement, ast.Expr | ast.Assign):
                    timed = _words_of(ast.unparse(statement))
                    editor.wrap(statement.value, f"{name}.time({timed!r}, lambda: ")
            return bool(timings(outline) or named)
        case "Steady":
            if loop:
                editor.before(loop[0], f"{name}.step()")
            return bool(loop)
    return True


def _statements_named_by(claim: Claim, outline: Outline) -> list[ast.stmt]:
    texts = set(claim.statements)
    statements = (node for node in outline.nodes if isinstance(node, ast.stmt))
    return [node for node in statements if ast.unparse(node) in texts] if texts else []


def _words_of(code: str) -> str:
    words = re.findall(r"[A-Za-z][A-Za-z\d]+", code)
    plain = (word for word in words if word not in ("for", "in", "range", "time", "print"))
    return " ".join(list(dict.fromkeys(plain))[:12])


def _with_expression(code: str, condition: str) -> str:
    failure = f"{condition} is false"
    if "#" in condition:
        condition += "\n"  # or its comment would swallow the bracket
    check = f"if not ({condition}):\n    raise BugShows({failure!r})\n"
    return f"{code.rstrip()}\n\n\n{copy_checks('BugShows')}\n\n{check}"


def _under_the_check(code: str, claim: Claim, name: str) -> str:
    """Indent all but the first imports under the check's `with`, and define the check above."""
    assert claim.check
    tree = parse(code)
    if not tree:
        return code
    head = list(itertools.takewhile(_comes_first, tree.body))
    start = (head[-1].end_lineno or 0) if head else 0
    if len(head) < len(tree.body) and tree.body[len(head)].lineno <= start:
        start = tree.body[len(head)].lineno - 1  # `import a; f()`
    lines = code.split("\n")
    body = _indented(code, tree)[start:]
    opening = _formatted_header(f"with {claim.check} as {name}:")
    parts = [
        "\n".join(lines[:start]),
        _PREFACE + str(copy_checks(claim.check.name, names_taken_by(tree))).strip(),
        "\n".join([*_comment_on(claim), opening, "\n".join(body).strip("\n")]),
    ]
    return "\n\n\n".join(filter(None, parts)) + "\n"


@functools.lru_cache(maxsize=8)  # the formatter is a process, and each variant has the same header
def _formatted_header(header: str) -> str:
    body = "\n    pass\n"
    return formatted((header + body).encode()).decode().removesuffix(body)


def _indented(code: str, tree: ast.Module) -> list[str]:
    """Indent the code's lines by one level, but for those that go on with a string."""
    in_strings: set[int] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant | ast.JoinedStr):
            in_strings.update(range(node.lineno, node.end_lineno or 0))
    margin = "\t" if re.search(r"(?m)^\t", code) else "    "
    lines = code.split("\n")
    for index, line in enumerate(lines):
        if line.strip() and index not in in_strings:
            lines[index] = margin + line
    return lines


def _comes_first(statement: ast.stmt) -> bool:
    """Say whether it stays on top: imports and their variables let a trial be forked there."""
    match statement:
        case ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
            return True
    return isinstance(statement, ast.Assign) and "environ[" in ast.unparse(statement.targets[0])


def _comment_on(claim: Claim) -> Iterator[str]:
    text = "".join(char if char.isprintable() else " " for char in f"The claim: {claim.text}.")
    for start in re.finditer(rf"\S.{{0,{_LONGEST_QUOTE}}}(?= |$)|\S+", text):
        yield f"# {start[0]}"


def showing_its_values(code: str, *, is_a_session: bool) -> str:
    """Print what a console or a notebook would have shown, or else the last value."""
    outline = outline_of(code)
    if not outline or not outline.tree.body:
        return code
    tree = outline.tree
    editor, is_silent = _Editor(outline), not outline.results
    for statement in tree.body:
        if not (isinstance(statement, ast.Expr) and outline.uses_the_library(statement)):
            continue
        text = ast.unparse(statement)
        is_looked_at = is_a_session or is_silent or not isinstance(statement.value, ast.Call)
        if is_looked_at and not _HAS_NO_VALUE.search(text):
            editor.wrap(statement.value, "print(repr(", "))")
    for statement in tree.body:
        if not (is_silent and isinstance(statement, ast.Assign)):
            continue
        is_told = statement is tree.body[-1] or BARE_RESULT.match(outline.remarks_on(statement))
        target = statement.targets[0]
        if is_told and isinstance(target, ast.Name):
            editor.after(statement, f"print({target.id})")
    return editor.result()
