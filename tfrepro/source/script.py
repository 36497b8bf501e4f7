"""What the host can tell about a script by reading it. Nothing here runs it."""

import ast
import contextlib
import functools
import itertools
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from importlib.util import decode_source
from pathlib import Path

from tfrepro.errors import UsageError
from tfrepro.model.symptom import Frame
from tfrepro.source import notebook
from tfrepro.source.names import FUNCTIONS, Names
from tfrepro.source.parsing import parse, syntax_tree
from tfrepro.source.pip_lines import installed_by

# Importing these before TensorFlow changes nothing that importing them after it would not.
_ORDER_IS_FREE = (sys.stdlib_module_names | {"numpy"}) - {"faulthandler", "readline"}
_PRELOADED = _ORDER_IS_FREE | {"keras", "tensorflow"}
_LOOPS = (ast.For, ast.AsyncFor, ast.While)


class Source:
    """A Python file, or the script that a notebook's cells make."""

    def __init__(self, path: Path, content: bytes | None = None, *, alone: bool = False) -> None:
        """Take a file's code. One that stands `alone` is ours, and reads nothing of its folder."""
        self.path, self.alone = path, alone
        self._is_given = content is not None
        self._is_revised = False
        try:
            self.content = path.read_bytes() if content is None else content
        except OSError as error:
            raise UsageError(f"Cannot read {path} ({error.strerror}): check the path.") from error
        if b"\0" in self.content:
            raise UsageError(f"{path} is not Python source: if it is UTF-16, save it as UTF-8.")
        if notebook.is_notebook(self.text) or (content is None and path.suffix == ".ipynb"):
            cells = notebook.read_cells(self.text, str(path))
            if not any(cell.cell_type == "code" and cell.text.strip() for cell in cells):
                raise UsageError(f"The notebook {path} has no code: there is nothing to run.")
            self.text = notebook.as_script(cells)
            self.content = self.text.encode(errors="backslashreplace")

    @property
    def is_as_saved(self) -> bool:
        """Whether its file holds just this code."""
        with contextlib.suppress(OSError):
            return self.path.read_bytes() == self.content
        return False

    @property
    def is_altered(self) -> bool:
        """Whether it is tfrepro's version of the user's code, which may do what theirs does not."""
        return self._is_revised or (self._is_given and not (self.alone or self.is_as_saved))

    @functools.cached_property
    def text(self) -> str:
        try:
            return decode_source(self.content)
        except (SyntaxError, UnicodeError):
            return self.content.decode(errors="replace")

    @functools.cached_property
    def tree(self) -> ast.Module | None:
        return parse(self.content)

    @functools.cached_property
    def nodes(self) -> list[ast.AST]:
        """All nodes of its tree, outer ones first."""
        return list(ast.walk(self.tree)) if self.tree else []

    @functools.cached_property
    def statements(self) -> list[ast.stmt]:
        """All its statements, from the top down."""
        found = [node for node in self.nodes if isinstance(node, ast.stmt)]
        return sorted(found, key=lambda statement: (statement.lineno, statement.col_offset))

    @functools.cached_property
    def functions(self) -> dict[str, list[ast.FunctionDef | ast.AsyncFunctionDef]]:
        """Its functions and methods, by name."""
        found = defaultdict(list)
        for node in self.nodes:
            if isinstance(node, FUNCTIONS):
                found[node.name].append(node)
        return dict(found)

    @functools.cached_property
    def calls(self) -> dict[str, list[ast.Call]]:
        """Its calls, by the last name of what is called."""
        found = defaultdict(list)
        for node in self.nodes:
            if isinstance(node, ast.Call):
                found[getattr(node.func, "id", "") or getattr(node.func, "attr", "?")].append(node)
        return dict(found)

    @functools.cached_property
    def names(self) -> Names:
        return Names(self.tree or ast.Module([], []))

    @functools.cached_property
    def packages(self) -> set[str]:
        """The top-level names that it imports."""
        return {name for node in self.nodes for name in _imported(node)}

    def require_python(self) -> ast.Module:
        try:
            return self.tree or syntax_tree(self.content)
        except (SyntaxError, ValueError) as error:
            cause = f"{error.msg}, line {error.lineno}" if isinstance(error, SyntaxError) else error
            raise UsageError(f"{self.path} does not parse ({cause}): mend it first.") from None

    def defines(self, name: str) -> bool:
        """Tell whether it may define the name: any mention as a function or variable will do."""
        named = (
            name in (getattr(node, "name", None), getattr(node, "id", None)) for node in self.nodes
        )
        return self.tree is None or any(named)

    def sets_variable(self, name: str) -> bool:
        """Tell whether it, or a module beside it, overwrites this environment variable."""
        nodes = (node for source in (self, *self.local_sources) for node in source.nodes)
        return any(name in ast.unparse(node) for node in nodes if _writes_a_variable(node))

    def code_reached_by(self, words: Iterable[str]) -> str:
        """Give the code that its import runs, and the functions that this or `words` reach."""
        body = (
            [statement for statement in self.tree.body if not _is_main(statement)]
            if self.tree
            else []
        )
        uncalled = {
            statement.name: statement for statement in body if isinstance(statement, FUNCTIONS)
        }
        reached = [
            *words,
            *(_code_of(statement) for statement in body if not isinstance(statement, FUNCTIONS)),
        ]
        for code in reached:  # it grows meanwhile
            named = uncalled.keys() & re.findall(r"\w+", code)
            reached += [_code_of(uncalled.pop(name)) for name in named]
        return "\n".join(reached)

    def statements_at(self, line: int) -> list[ast.stmt]:
        """List the statements that cover the line, from the outermost to the innermost."""
        statements = (node for node in self.nodes if isinstance(node, ast.stmt))
        return [
            statement
            for statement in statements
            if statement.lineno <= line <= (statement.end_lineno or 0)
        ]

    def frame_at(self, line: int) -> Frame:
        """Find the statement at a line. Pythons blame different lines of a long one."""
        first = last = line
        function, in_loop = 0, False
        for node in self.statements_at(line):
            body = getattr(node, "body", None)
            first = node.lineno
            last = max(line, body[0].lineno - 1) if body else node.end_lineno or line
            if isinstance(node, FUNCTIONS):
                function, in_loop = node.lineno, False
            in_loop |= isinstance(node, _LOOPS)
        text = "\n".join(self.text.split("\n")[first - 1 : last]).strip()
        return Frame(self.path.name, first, text, function, in_loop)

    @functools.cached_property
    def needs_pytest(self) -> bool:
        """Whether it has tests that plain Python would not run, or would not judge."""
        body = self.tree.body if self.tree else []
        if not (tests := list(filter(_is_a_test, body))):
            return False
        names = self.names
        called = {ast.unparse(node.func) for node in self.nodes if isinstance(node, ast.Call)}
        if "pytest.main" in called:
            return True
        has_main = any(map(_is_main, body))
        has_runner = any(
            re.search(r"(^|test\.)main$|TestRunner|^globals$", name) for name in called
        )
        if has_main or has_runner or any(names.uses.get(names.variable[test]) for test in tests):
            return False
        # An unused `test_step(images, labels)` does not make a training script a test.
        plain = [test for test in tests if not (isinstance(test, FUNCTIONS) and test.args.args)]
        acts = any(
            isinstance(statement, (*_LOOPS, ast.With, ast.Assert))
            or (
                isinstance(statement, ast.Expr)
                and isinstance(statement.value, ast.Call)
                and not names.module_of(statement.value)
            )
            for statement in body
        )
        is_named = self.path.match("test_*.py") or self.path.match("*_test.py")
        return "pytest" in self.packages or sum([is_named, bool(plain), not acts]) >= 2

    @functools.cached_property
    def requirements(self) -> list[str]:
        """The packages that running it takes: pytest, and the well-known ones of its pip lines."""
        return self._requirements_with(installed_by(self.text))

    def _requirements_with(self, installed: list[str]) -> list[str]:
        return ["pytest", *installed] if self.needs_pytest else installed

    def revised(self, content: bytes) -> "Source":
        """Another version of it, with the packages that a notebook's comments no longer name."""
        other = Source(self.path, content, alone=self.alone)
        other._is_revised = True
        other.requirements = other._requirements_with(installed_by(self.text))
        return other

    @functools.cached_property
    def local_sources(self) -> list["Source"]:
        files = (file for module in self.local_modules for file in _python_files(module))
        return [Source(file, _readable(file)) for file in files]

    @functools.cached_property
    def mentions(self) -> set[str]:
        """Patterns for the files and folders that it, or a module beside it, may name."""
        found = set()
        for source in (self, *self.local_sources):
            found |= {name + ending for name in source.packages for ending in ("", ".py")}
            for node in source.nodes:
                if isinstance(node, ast.JoinedStr):
                    parts = (
                        part.value if isinstance(part, ast.Constant) else "*"
                        for part in node.values
                    )
                    text: object = "".join(map(str, parts))
                else:
                    text = isinstance(node, ast.Constant) and node.value
                if isinstance(text, str) and len(text) < 300 and not text.startswith("/"):
                    found.update(re.sub(r"\{[^}]*\}|%\d*[sd]", "*", text).split("/"))
            if re.search(r"parent\.parent|parents\[|pardir|dirname\(\S*dirname\(", source.text):
                found.add("..")
        return {mention for mention in found if mention == ".." or re.search(r"\w", mention)}

    def can_fork(self, variables: Mapping[str, str]) -> bool:
        """Tell whether TensorFlow may be imported before the script starts, with no effect."""
        shadows = any(path.stem in _PRELOADED for path in (self.path, *self.local_modules))
        if self.tree is None or shadows:
            return False
        is_on_tensorflow = variables.get("KERAS_BACKEND", "tensorflow") == "tensorflow"
        for statement in self.tree.body:
            for module in _imported(statement):
                if module == "tensorflow" or (module == "keras" and is_on_tensorflow):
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
        early = itertools.takewhile(
            lambda statement: {"tensorflow", "keras"}.isdisjoint(_imported(statement)), statements
        )
        variables = dict(filter(None, map(_variable_set_by, early)))
        return variables if self.can_fork(variables) else {}

    @functools.cached_property
    def local_modules(self) -> list[Path]:
        """The modules and packages beside the script that it imports, directly or through them."""
        found: list[Path] = []
        pending = [] if self.alone else [self]
        while pending:
            for name in sorted(pending.pop().packages - {self.path.stem}):
                for path in (self.path.with_name(f"{name}.py"), self.path.with_name(name)):
                    if path not in found and (files := _python_files(path)):
                        found.append(path)
                        pending += (Source(file, _readable(file)) for file in files)
        return found


def _readable(path: Path) -> bytes:
    return path.read_bytes().replace(b"\0", b"")  # whether it can run is for the trial to say


def _writes_a_variable(node: ast.AST) -> bool:
    match node:
        case ast.Subscript(value=mapping, ctx=ast.Store()) | ast.AugAssign(target=mapping):
            return ast.unparse(mapping).endswith("environ")
        case ast.Call(func=function):
            return ast.unparse(function).endswith(("environ.update", "putenv"))
    return False


def _is_main(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and "__main__" in ast.unparse(node.test)


def _code_of(node: ast.stmt) -> str:
    return re.sub(r'(?s)""".*?"""', "", ast.unparse(ast.Module([node], [])))  # without docstrings


def _is_a_test(node: ast.stmt) -> bool:
    if isinstance(node, ast.ClassDef):
        is_named = node.name.startswith("Test") or "TestCase" in str(
            [*map(ast.unparse, node.bases)]
        )
        return is_named and any(map(_is_a_test, node.body))
    return isinstance(node, FUNCTIONS) and node.name.startswith("test")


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
