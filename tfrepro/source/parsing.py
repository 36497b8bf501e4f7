"""The one way to parse Python source: silently, and safely among threads."""

import ast
import contextlib
import threading
import warnings
from collections.abc import Iterator

# Python 3.11 raises SystemError if two threads build a tree at once, and two overlapping
# `catch_warnings` leave the filter of one in place for good.
_parsing = threading.RLock()


@contextlib.contextmanager
def _alone_and_silent() -> Iterator[None]:
    with _parsing, warnings.catch_warnings(action="ignore"):
        yield


def syntax_tree(code: str | bytes) -> ast.Module:
    with _alone_and_silent():
        return ast.parse(code)


def expression_tree(text: str) -> ast.expr:
    with _alone_and_silent():
        return ast.parse(text, mode="eval").body


def parse(code: str | bytes) -> ast.Module | None:
    """Parse code, or give None. An environment's Python has the last word on what is valid."""
    try:
        return syntax_tree(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def check_syntax(code: str) -> None:
    """Raise what compiling would. That finds more than parsing, such as a stray `return`."""
    with _alone_and_silent():
        compile(code, "script.py", "exec", dont_inherit=True)
