"""What the host can tell about a script by reading it. Nothing here runs it."""

import ast
import functools
import itertools
import sys
import warnings
from collections.abc import Iterator, Mapping
from importlib.util import decode_source
from pathlib import Path

from tfrepro.errors import UsageError

# Importing these before TensorFlow changes nothing that importing them after it would not.
_ORDER_IS_FREE = (sys.stdlib_module_names | {"numpy"}) - {"faulthandler", "readline"}
_PRELOADED = _ORDER_IS_FREE | {"keras", "tensorflow"}


class Source:
    def __init__(self, path: Path, content: bytes | None = None) -> None:
        self.path = path
        try:
            self.content = path.read_bytes() if content is None else content
        except OSError as error:
            raise UsageError(f"Cannot read {path} ({error.strerror}): check the path.") from error
        if b"\0" in self.content:
            raise UsageError(f"{path} is not Python source: if it is UTF-16, save it as UTF-8.")

    @functools.cached_property
    def text(self) -> str:
        try:
            return decode_source(self.content)
        except (SyntaxError, UnicodeError):
            return self.content.decode(errors="replace")

    @functools.cached_property
    def tree(self) -> ast.Module | None:
        """None if it does not parse here. The environment's Python has the last word on that."""
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.content)
        except (SyntaxError, ValueError, RecursionError):
            return None

    def require_python(self) -> ast.Module:
        try:
            return self.tree or ast.parse(self.content)
        except (SyntaxError, ValueError) as error:
            cause = f"{error.msg}, line {error.lineno}" if isinstance(error, SyntaxError) else error
            raise UsageError(f"{self.path} does not parse ({cause}): mend it first.") from None

    def defines(self, name: str) -> bool:
        """Whether it may: any mention of the name as a function or a variable will do."""
        nodes = ast.walk(self.tree) if self.tree else ()
        named = (name in (getattr(node, "name", None), getattr(node, "id", None)) for node in nodes)
        return self.tree is None or any(named)

    def statement_at(self, line: int) -> tuple[int, str]:
        """The first line and the text of the innermost statement that covers `line`.

        Pythons differ in which line of a long statement they blame, but agree on the statement.
        """
        first = last = line
        for node in ast.walk(self.tree) if self.tree else ():  # outer statements come first
            if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or 0):
                body = getattr(node, "body", None)
                first = node.lineno
                last = max(line, body[0].lineno - 1) if body else node.end_lineno or line
        return first, "\n".join(self.text.split("\n")[first - 1 : last]).strip()

    def can_fork(self, variables: Mapping[str, str]) -> bool:
        """Whether it makes no difference that TensorFlow is imported before the script starts."""
        shadows = any(path.stem in _PRELOADED for path in (self.path, *self.local_modules))
        if self.tree is None or shadows:
            return False
        for statement in self.tree.body:
            for module in _imported(statement):
                if module == "tensorflow":
                    return True
                if module not in _ORDER_IS_FREE:
                    return False
            if not _is_inert(statement, variables):
                return False
        return False

    @property
    def early_variables(self) -> dict[str, str]:
        """What the script sets before it imports TensorFlow, if that is all that it does there."""
        statements = self.tree.body if self.tree else []
        early = itertools.takewhile(lambda each: "tensorflow" not in _imported(each), statements)
        variables = dict(filter(None, map(_variable_set_by, early)))
        return variables if self.can_fork(variables) else {}

    @functools.cached_property
    def local_modules(self) -> list[Path]:
        """The modules and packages beside the script that it imports, directly or through them."""
        found: list[Path] = []
        pending = [self]
        while pending:
            tree = pending.pop().tree
            names = {name for node in (ast.walk(tree) if tree else ()) for name in _imported(node)}
            for name in sorted(names - {self.path.stem}):
                for path in (self.path.with_name(f"{name}.py"), self.path.with_name(name)):
                    if path not in found and (files := _python_files(path)):
                        found.append(path)
                        pending += map(Source, files)
        return found


def _python_files(path: Path) -> list[Path]:
    if path.suffix:
        return [path] if path.is_file() else []
    # A folder called tensorflow or keras is a source checkout, and not what is to be tested.
    return sorted(path.rglob("*.py")) if path.name not in _PRELOADED else []


def _imported(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name.split(".")[0] for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
        yield node.module.split(".")[0]


def _is_inert(statement: ast.stmt, variables: Mapping[str, str]) -> bool:
    match statement:
        case ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
            return True
    assignment = _variable_set_by(statement)
    return assignment is not None and assignment in variables.items()


def _variable_set_by(statement: ast.stmt) -> tuple[str, str] | None:
    match statement:
        case ast.Assign(
            targets=[ast.Subscript(value=mapping, slice=ast.Constant(value=str(name)))],
            value=ast.Constant(value=str(value)),
        ) if ast.unparse(mapping) == "os.environ":
            return name, value
    return None
