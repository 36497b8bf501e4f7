"""Mends what pasting and Python 2 did to a script. Code that works is never touched."""

import ast
import functools
import re
import sys
import unicodedata
from collections.abc import Callable

from tfrepro.claims.outline import LIBRARIES
from tfrepro.intake import imports, syntax
from tfrepro.intake.thread import Notes
from tfrepro.source.names import Names
from tfrepro.source.notebook import DISPLAY
from tfrepro.source.parsing import parse

_ODD_SPACE = "[\u00a0\u2000-\u200a\u202f\u205f\u3000]"
_INVISIBLE = "[\u00ad\u200b-\u200f\u2060\ufeff]"
_STRAIGHT = str.maketrans(syntax.SINGLE_CURLY + syntax.DOUBLE_CURLY, '\'\'"""')
_PRINT = re.compile(r"(?m)(?:^|(?<=[:;]))[ \t]*+(print)\b(?![ \t]*[(=.,)\]])")
_OLD_SYNTAX = {
    r"(?m)^([ \t]*+except +(?:[\w.]+|\([\w., ]+\))) *, *(\w+) *:": r"\1 as \2:",
    r"\b(\d++)[lL]\b": r"\1",
    r"<>": "!=",
}
_JUPYTERS_DISPLAY = r"(?m)^from IPython(?:\.core)?\.display import display(?= *$)"
_OTHER_FRAMEWORKS = re.compile(r"(?:import|from) (?:torch|jax)\b")
_OLD_NAMES = {"xrange": "range", "raw_input": "input", "unicode": "str", "basestring": "str"}


def lacking_in(names: Names) -> set[str]:
    """Give the undefined names that no repair supplies."""
    return names.undefined - {*imports.USUAL, *_OLD_NAMES, *imports.missing_imports(names)}


def mend_syntax(code: str, notes: Notes) -> str:
    for repair, change in (
        (_plain_characters, "Replaced curly quotes, no-break spaces or the like in the code."),
        (_print_calls, "Turned Python 2 print statements into calls."),
        (_modern_syntax, "Rewrote Python 2 syntax, such as `except E, e`, `10L` or `<>`."),
        (_spaces_for_tabs, "Replaced tabs in the indentation by spaces."),
    ):
        # `print >>file, x` parses in Python 3 too, and fails only when it runs.
        if parse(code) and not re.search(r"\bprint *>>", syntax.masked(code)):
            break
        if (mended := repair(code)) != code:
            code = mended
            notes.changed(change)
            if repair in (_print_calls, _modern_syntax):
                notes.is_python_2 = True
    return _with_future_first(code, notes)


def _with_future_first(code: str, notes: Notes) -> str:
    """Move to the top the `__future__` imports that joining blocks has left further down."""
    future = r"(?m)^from __future__ import [\w, ]+\n"
    if "__future__" not in code or "__future__" not in (syntax.syntax_error(code) or ""):
        return code
    imports = dict.fromkeys(re.findall(future, syntax.masked(code)))
    if imports:
        notes.changed("Moved the `__future__` imports to the top.")
    return "".join(imports) + _replace(code, future, "")


def mend_names(code: str, notes: Notes) -> str:
    if (plain := _replace(code, _JUPYTERS_DISPLAY, DISPLAY)) != code:
        code = plain
        notes.changed("Replaced IPython's `display` by `print`.")
    undefined = syntax.names_of(code).undefined
    for old in sorted(undefined & _OLD_NAMES.keys()):
        if not re.search(r"\bNameError\b|\bversion_info\b|\bPY2\b", code):  # it serves both
            code = _replace(code, rf"(?<![\w.]){old}\b(?! *=[^=])", _OLD_NAMES[old])
            notes.changed(f"Replaced Python 2's `{old}` by `{_OLD_NAMES[old]}`.")
            notes.is_python_2 = True
    if notes.is_python_2:
        code = _mend_python_2_meaning(code, notes)
    missing = imports.missing_imports(
        syntax.names_of(code), is_for_old_keras=notes.is_for_old_keras
    )
    for name, statement in reversed(missing.items()):
        code = _with_import(code, name, statement)
        notes.changed(f"Added `{statement}`.")
    return code


def on_tensorflow_s_backend(code: str) -> str | None:
    """Switch the script to TensorFlow's backend, or give None if it chooses no other."""
    choice = r"""(KERAS_BACKEND["'](?:\] *=|,) *["'])(?:jax|torch|numpy|openvino)\b"""
    changed = re.sub(choice, r"\1tensorflow", code)
    return changed if changed != code else None


def without_other_frameworks(code: str) -> str | None:
    """Drop the lines that run PyTorch or JAX for comparison. None if TensorFlow's need them."""
    if not (tree := parse(code)):
        return None
    names, lines = Names(tree), dict(enumerate(code.split("\n"), start=1))
    foreign: set[str] = set()
    for statement in tree.body:
        nodes = list(ast.walk(statement))
        used = [node for node in nodes if isinstance(node, ast.Name)]
        is_an_import = isinstance(statement, ast.Import | ast.ImportFrom)
        if is_an_import and _OTHER_FRAMEWORKS.match(ast.unparse(statement)):
            foreign |= syntax.names_of(ast.unparse(statement)).defined
        elif foreign.intersection(node.id for node in used):
            if any(names.module_of(node) in LIBRARIES for node in used):
                return None
            foreign |= syntax.names_of(ast.unparse(statement)).defined
        else:
            continue
        for number in range(statement.lineno, (statement.end_lineno or 0) + 1):
            lines.pop(number, None)
    return "\n".join(lines.values()) if foreign else None


def _mend_python_2_meaning(code: str, notes: Notes) -> str:
    mended = _replace(code, r"\.iter(items|keys|values)\(\)", r".\1()")
    if mended != code:
        notes.changed("Replaced Python 2's `iteritems` and its like.")
    if re.search(r"(?<!/)/(?!/)", syntax.masked(code)) and "division" not in code:
        notes.left("Check each `/`: between integers, Python 2 rounded down as `//` does.")
    return mended


def _replace(code: str, pattern: str, replacement: str | Callable[[re.Match[str]], str]) -> str:
    """Replace as `re.sub` does, but leave strings and comments alone."""
    parts, position = [], 0
    for match in re.finditer(pattern, syntax.masked(code)):
        new = match.expand(replacement) if isinstance(replacement, str) else replacement(match)
        parts += [code[position : match.start()], new]
        position = match.end()
    return "".join([*parts, code[position:]])


def _plain_characters(code: str) -> str:
    def straighten(match: re.Match[str]) -> str:
        text = match[0]
        if not match["curly"]:
            return text
        width = 3 if re.match(f"[{syntax.DOUBLE_CURLY}]{{3}}", text) else 1
        quote = text[:width].translate(_STRAIGHT)
        return quote + text[width:-width] + quote

    code = syntax.STRING_OR_COMMENT.sub(straighten, code)
    for odd, plain in (
        (_ODD_SPACE, " "),
        (_INVISIBLE, ""),
        ("[\u2013\u2212]", "-"),
        ("\u2026", "..."),
    ):
        code = _replace(code, odd, plain)
    return _replace(code, "[\uff01-\uff5e]", lambda wide: unicodedata.normalize("NFKC", wide[0]))


def _print_calls(code: str) -> str:
    mask = syntax.masked(code)
    parts, position = [], 0
    for match in _PRINT.finditer(mask):
        if match.start(1) < position:
            continue
        end = _end_of_statement(mask, match.end())
        parts += [code[position : match.start(1)], _print_call(code[match.end() : end].strip())]
        position = end
    return "".join([*parts, code[position:]])


def _end_of_statement(mask: str, start: int) -> int:
    depth, end = 0, len(mask)
    for mark in re.compile(r"\\\n|[][(){};\n]").finditer(mask, start):
        depth += syntax.open_brackets(mark[0])
        if depth <= 0 and mark[0] in ";\n":
            end = mark.start()
            break
    return start + len(mask[start:end].rstrip())


def _print_call(text: str) -> str:
    keywords = ['end=" "'] if text.endswith(",") else []
    if redirected := re.match(r">>\s*([^,]+),?\s*", text):
        keywords.append(f"file={redirected[1]}")
        text = text[redirected.end() :]
    return f"print({', '.join(filter(None, [text.removesuffix(','), *keywords]))})"


def _modern_syntax(code: str) -> str:
    for pattern, replacement in _OLD_SYNTAX.items():
        code = _replace(code, pattern, replacement)

    def as_call(match: re.Match[str]) -> str:
        return f"{match[1]}({code[match.start(2) : match.end(2)]})"

    return _replace(code, r"(?m)^([ \t]*+raise +[\w.]+) *, *(.*[^\s,(\\])(?= *$)", as_call)


def _spaces_for_tabs(code: str) -> str:
    """Expand tabs to eight spaces, as Python 2 did, or to four, as most editors do."""
    for width in (8, 4):
        spaced = _replace(code, r"(?m)^ *\t[ \t]*", functools.partial(_expanded, width=width))
        if parse(spaced):
            return spaced
    return code


def _expanded(indentation: re.Match[str], width: int) -> str:
    return indentation[0].expandtabs(width)


def _with_import(code: str, name: str, line: str) -> str:
    """Add an import, after the leading imports and the variables that TensorFlow may read."""
    tree = parse(code)
    assert tree, "only code that parses has undefined names"
    for statement in tree.body:
        match statement:
            case ast.Expr(value=ast.Constant()) | ast.ImportFrom(module="__future__"):
                continue
            case ast.Import() | ast.ImportFrom() if name not in sys.stdlib_module_names:
                continue
            case ast.Assign(
                targets=[ast.Subscript(value=ast.Attribute(attr="environ"))], value=ast.Constant()
            ) if name not in sys.stdlib_module_names | {"np", "numpy"}:
                continue
        break
    lines = code.split("\n")
    first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])]) - 1
    while first and (lines[first - 1] == "" or re.match(r"#(?!!|.*coding[:=])", lines[first - 1])):
        first -= 1
    return "\n".join([*lines[:first], line, *lines[first:]])
