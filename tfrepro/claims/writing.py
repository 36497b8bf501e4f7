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
from tfrepro.source.copying import copy_checks, names_taken_by
from tfrepro.source.rewriting import expression, formatted, rewritten
from tfrepro.source.script import parse

_LONGEST_QUOTE = 90
_HAS_NO_VALUE = re.compile(
    r"print\(|display\(|assert|seed\(|\.(?:set_|enable_|disable_)|\.(?:compile|build|summary|fit)\("
    r"|(?<!tf)(?<!np)(?<!ops)(?<!math)\.add\("
)
_PREFACE = "# These definitions check the report's claim. Its own code is at the end of the file.\n"


class _Editor:
    """Collects edits to a script's text, by the nodes of its tree."""

    def __init__(self, marks: Outline) -> None:
        self._marks = marks
        self._lines = [f"{line}\n".encode() for line in marks.code.split("\n")]
        self._starts = [0, *itertools.accumulate(map(len, self._lines))]
        self._edits: list[tuple[int, int, str]] = []
        self._in_strings: dict[ast.AST, dict[ast.AST, Any]] = {}

    def _span(self, node: Any) -> tuple[int, int]:
        return (
            self._starts[node.lineno - 1] + node.col_offset,
            self._starts[node.end_lineno - 1] + node.end_col_offset,
        )

    def _parting(self, statement: ast.stmt) -> str:
        before = self._lines[statement.lineno - 1][: statement.col_offset].decode()
        return "; " if before.strip() else f"\n{before}"

    def replace(self, node: ast.AST, text: str) -> None:
        self._edits.append((*self._span(node), text))

    def wrap(self, node: ast.expr, call: str, closing: str = ")") -> None:
        """Make it the last argument of a call, which `call` is the start of."""
        outer = [
            each for each in self._marks.names.ancestors(node) if isinstance(each, ast.JoinedStr)
        ]
        if outer:  # Python 3.11 has no reliable positions in there
            wrapped = expression(f"{call}{ast.unparse(node)}{closing}")
            self._in_strings.setdefault(outer[-1], {})[node] = wrapped
        else:
            start, end = self._span(node)
            self._edits += [(start, start, call), (end, end, closing)]

    def before(self, statement: ast.stmt, text: str) -> None:
        first = min([statement, *getattr(statement, "decorator_list", [])], key=position_of)
        start = self._starts[first.lineno - 1] + statement.col_offset
        self._edits.append((start, start, text + self._parting(statement)))

    def after(self, statement: ast.stmt, text: str) -> None:
        parting, end = self._parting(statement), self._span(statement)[1]
        if parting != "; ":  # past its comment
            end = self._starts[statement.end_lineno or 0] - 1
        self._edits.append((end, end, parting + text))

    def tolerate(self, statement: ast.stmt) -> None:
        parting = self._parting(statement)
        if parting != "; ":
            self.before(statement, "try:  # it raises on purpose")
            self._edits.append((self._span(statement)[0],) * 2 + ("    ",))
            self.after(statement, f"except Exception:{parting}    pass")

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
    if not (marks := outline_of(code)):
        return None
    if claim.kind == "expression":
        return _with_expression(code, claim.condition)
    name = next(each for each in ("claim", "claim_", "claim__") if each not in marks.names.defined)
    editor, contrasts = _Editor(marks), set(claim.contrasts)
    for statement in marks.steps if contrasts else ():
        if ast.unparse(statement) in contrasts:
            editor.tolerate(statement)
    if not claim.check:
        return editor.result()
    if not _hook_up(claim, marks, editor, name):
        return None
    checked = _under_the_check(editor.result(), claim, name)
    return checked if parse(checked) else None


def _hook_up(claim: Claim, marks: Outline, editor: _Editor, name: str) -> bool:
    """Make the script tell the check what it needs to know. False if it has no such place."""
    assert claim.check
    check = claim.check.name
    named = _statements_named_by(claim, marks)
    if check in ("MayRefuse", "Raises", "ShouldRaise", "FareAlike"):
        chosen = set(named)
        tries = [each for each in marks.tries if check != "ShouldRaise" or each.body[-1] in chosen]
        for handler in (handler for each in tries for handler in each.handlers):
            editor.before(handler.body[0], f"{name}.caught()")
    loop = main_loop(marks)
    if claim.kind == "hang" and loop:
        editor.before(loop[0], f"{name}.goes_on()")
    match check:
        case "ShouldRaise" | "FareAlike":
            for statement in named if claim.statements else marks.tree.body[-1:]:
                if isinstance(statement, ast.Return) and statement.value:
                    editor.wrap(statement.value, f"{name}.ran_through(")
                else:
                    editor.after(statement, f"{name}.ran_through()")
            return marks.acts and bool(named or not claim.statements)
        case "Prints":
            for call in marks.prints:
                if call in marks.results:
                    editor.replace(call.func, f"{name}.print")
                elif isinstance(call.func, ast.Attribute):
                    editor.replace(call.func, "print")  # tf.print writes past Python
        case "Agree":
            groups = compared(marks) or may_be_compared(marks)
            for group, sides in enumerate(groups):
                for side, node in enumerate(sides):
                    editor.wrap(node, f"{name}.side({group}, {side}, ")
            return bool(groups)
        case "NotSlower":
            for node, timed in timings(marks):
                editor.wrap(node, f"{name}.took({_words_of(timed)!r}, ")
            for statement in (each for each in named if isinstance(each, ast.Expr | ast.Assign)):
                timed = _words_of(ast.unparse(statement))
                editor.wrap(statement.value, f"{name}.time({timed!r}, lambda: ")
            return bool(timings(marks) or named)
        case "Steady":
            if loop:
                editor.before(loop[0], f"{name}.step()")
            return bool(loop)
    return True


def _statements_named_by(claim: Claim, marks: Outline) -> list[ast.stmt]:
    texts = set(claim.statements)
    statements = (node for node in marks.nodes if isinstance(node, ast.stmt))
    return [node for node in statements if ast.unparse(node) in texts] if texts else []


def _words_of(code: str) -> str:
    words = re.findall(r"[A-Za-z][A-Za-z\d]+", code)
    plain = (word for word in words if word not in ("for", "in", "range", "time", "print"))
    return " ".join(list(dict.fromkeys(plain))[:12])


def _with_expression(code: str, condition: str) -> str:
    failure = f"{condition} is false"
    return (
        f"{code.rstrip()}\n\n\n{copy_checks('BugShows')}\n\n"
        f"if not ({condition}\n):\n    raise BugShows({failure!r})\n"
    ).replace(f"({condition}\n)", f"({condition})", "#" not in condition)


def _under_the_check(code: str, claim: Claim, name: str) -> str:
    assert claim.check
    tree = parse(code)
    if not tree:
        return code
    head = list(itertools.takewhile(_comes_first, tree.body))
    start = (head[-1].end_lineno or 0) if head else 0
    if len(head) < len(tree.body) and tree.body[len(head)].lineno <= start:
        start = tree.body[len(head)].lineno - 1  # `import a; f()`
    strings = (n for n in ast.walk(tree) if isinstance(n, ast.Constant | ast.JoinedStr))
    inside = {line for n in strings for line in range(n.lineno, n.end_lineno or 0)}
    lines, margin = code.split("\n"), "\t" if re.search(r"(?m)^\t", code) else "    "
    body = [
        line if number in inside or not line.strip() else margin + line
        for number, line in enumerate(lines[start:], start)
    ]
    opening = formatted(f"with {claim.check} as {name}:\n    pass\n".encode()).decode()
    opening = opening.removesuffix("\n    pass\n")
    parts = [
        "\n".join(lines[:start]),
        _PREFACE + str(copy_checks(claim.check.name, names_taken_by(tree))).strip(),
        "\n".join([*_comment_on(claim), opening, "\n".join(body).strip("\n")]),
    ]
    return "\n\n\n".join(filter(None, parts)) + "\n"


def _comes_first(statement: ast.stmt) -> bool:
    """Imports and their variables stay on top, where they let a trial be forked."""
    match statement:
        case ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
            return True
    return isinstance(statement, ast.Assign) and "environ[" in ast.unparse(statement.targets[0])


def _comment_on(claim: Claim) -> Iterator[str]:
    text = "".join(c if c.isprintable() else " " for c in f"The claim: {claim.text}.")
    for start in re.finditer(rf"\S.{{0,{_LONGEST_QUOTE}}}(?= |$)|\S+", text):
        yield f"# {start[0]}"


def showing_its_values(code: str, *, is_a_session: bool) -> str:
    """Print what a console or a notebook would have shown, or else the last value."""
    if not (marks := outline_of(code)) or not (tree := marks.tree).body:
        return code
    editor, is_silent = _Editor(marks), not marks.results
    for statement in tree.body:
        if not (isinstance(statement, ast.Expr) and marks.uses_the_library(statement)):
            continue
        text = ast.unparse(statement)
        is_looked_at = is_a_session or is_silent or not isinstance(statement.value, ast.Call)
        if is_looked_at and not _HAS_NO_VALUE.search(text):
            editor.wrap(statement.value, "print(repr(", "))")
    for statement in (each for each in tree.body if isinstance(each, ast.Assign) and is_silent):
        is_told = statement is tree.body[-1] or BARE_RESULT.match(marks.remarks_on(statement))
        if is_told and isinstance(name := statement.targets[0], ast.Name):
            editor.after(statement, f"print({name.id})")
    return editor.result()
