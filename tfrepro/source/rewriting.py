"""Edits syntax trees, and writes them out as files."""

import ast
import re
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

from tfrepro.source.parsing import expression_tree

Changes = Mapping[Any, Any]  # from a node to a node, to a list of nodes, or to None


def removal(*nodes: ast.AST) -> dict[ast.AST, Any]:
    return {node: [] for node in nodes}


def expression(text: str) -> ast.expr:
    """Make a new node. It has no origin, which line 0 stands for."""
    return ast.increment_lineno(expression_tree(text), -1)


def rewritten(node: Any, changes: Changes) -> Any:
    """Copy a node with the changes made, also inside what they put in. A list is spliced in."""
    if isinstance(node, list):
        copies = []
        for item in node:
            replacement = rewritten(item, changes)
            copies += replacement if isinstance(replacement, list) else [replacement]
        return copies
    if not isinstance(node, ast.AST):
        return node
    if node in changes:
        others = {old: new for old, new in changes.items() if old is not node}
        return rewritten(changes[node], others)
    fields = {name: rewritten(value, changes) for name, value in ast.iter_fields(node)}
    copy: Any = type(node)(**fields)
    copy.lineno = getattr(node, "lineno", 0)
    if getattr(copy, "body", None) == [] and not isinstance(copy, ast.Module):
        copy.body = [ast.Pass(lineno=0, col_offset=0)]
    return copy


def formatted(content: bytes, *, sort_imports: bool = False) -> bytes:
    """Format a script with ruff, or leave it as it is if ruff cannot read it."""
    if sort_imports:
        content = _ruff(content, "check", "--select=I", "--fix-only")
    return _ruff(content, "format")


def _ruff(content: bytes, *arguments: str) -> bytes:
    settings = ["--isolated", "--no-cache", "--target-version=py37"]  # the oldest that it has
    command = [sys.executable, "-P", "-m", "ruff", *arguments, *settings, "-"]
    done = subprocess.run(command, input=content, capture_output=True)
    return content if done.returncode else done.stdout


def as_utf8(code: str) -> bytes:
    """Encode a script. A comment that declared another encoding would make Python misread it."""
    declaration = r"\A((?:.*\n)??[ \t]*#.*?coding[:=][ \t]*)(?!utf-?8)[-\w.]+"
    return re.sub(declaration, r"\1utf-8", code, flags=re.IGNORECASE).encode()
