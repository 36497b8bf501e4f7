"""Hashes a case's files by what they do, so that layout and docstrings can change freely.

Stored results hold these hashes. A change to how they are computed makes every result stale.
"""

import ast
import functools

from tfrepro.corpus.marks import name_of_mark
from tfrepro.source.parsing import parse
from tfrepro.storage import digest


@functools.lru_cache(maxsize=4096)
def hash_without(marks: tuple[str, ...], files: tuple[tuple[str, bytes], ...]) -> str:
    """Hash files, each given by name and content. In Python, these marks do not count."""
    hashed: list[object] = []
    for name, content in files:
        tree = parse(content) if name.endswith(".py") else None
        if tree:
            parts: list[object] = []
            _spell(tree, marks, parts)
            hashed.append(parts)
        else:
            hashed.append((name, content))
    return digest(hashed)


def _spell(node: object, marks: tuple[str, ...], parts: list[object]) -> None:
    """Add a syntax tree to `parts`, in a way that every Python agrees on."""
    if isinstance(node, list):
        for item in node:
            _spell(item, marks, parts)
    elif isinstance(node, ast.AST):
        if not _says_nothing(node, marks):
            parts.append(type(node).__name__)
            for name in node._fields:
                _spell(getattr(node, name, None), marks, parts)
            parts.append(")")
    elif node is not None:
        parts.append(node)


def _says_nothing(node: ast.AST, marks: tuple[str, ...]) -> bool:
    match node:
        case ast.Expr(value=ast.Constant()) | ast.Constant(value=""):
            return True
        case ast.Assign(value=value) | ast.keyword(value=value):
            return name_of_mark(value) in marks
    return name_of_mark(node) in marks
