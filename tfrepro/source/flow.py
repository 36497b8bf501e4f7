"""Follows the values of a script back to the lines that they came from.

It knows nothing of what a line looks for: that is seen while the script runs. It only joins such a
line to a later check, and tells which statements would have put TensorFlow to work.
"""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from tfrepro.source.names import FUNCTIONS, Variable, own_nodes, root_of
from tfrepro.source.script import Source

_LIBRARY = re.compile(r"tensorflow|keras|tf_")  # with its add-ons
# What comes from any other module may be a measurement, or a result of TensorFlow's.
_ONLY_LOOK = {
    *("absl", "argparse", "glob", "importlib", "json", "os", "packaging", "pathlib", "pkgutil"),
    *("platform", "pytest", "re", "shutil", "subprocess", "sys", "unittest"),
}
_ASKS_ABOUT_THE_MACHINE = re.compile(
    r"_devices|gpu_|is_built_with|executing_eagerly|get_build_info|(^|\.)app\.run$|test\.main$"
)
_SETS_THE_SCENE = re.compile(r"\bconfig\.|logg(ing|er)|set_\w*seed|(en|dis)able_|clear_session")
_ONLY_READS = re.compile(r"\.(numpy|history|shape|summary|append|format|items|close)\b")
_VERSION = re.compile(r"__version__|VERSION|version")


@dataclass
class Origins:
    """What some expressions depend on."""

    lines: set[int] = field(default_factory=set)
    is_computed: bool = False  # by a call of TensorFlow
    is_foreign: bool = False  # by code that is not in this file
    names_tensorflow: bool = False  # reads one of its names, called or not
    reads_its_version: bool = False
    reads_python_s_version: bool = False


class Flow:
    """The ways that values take through one script."""

    def __init__(self, source: Source, ran: Collection[int] = ()) -> None:
        """Take the lines that are known to have run, which tell a function's `return`."""
        self._source, self._names, self._ran = source, source.names, ran

    def has_run(self, statement: ast.stmt) -> bool:
        """Say whether it surely ran. In `if a: b`, the line does not tell."""
        outer = self._names.parent[statement]
        return getattr(outer, "lineno", 0) != statement.lineno and self._may_have_run(statement)

    def _may_have_run(self, statement: ast.stmt) -> bool:
        return any(line in self._ran for line in lines_of(statement))

    def origins(self, nodes: Iterable[ast.AST]) -> Origins:
        found = Origins()
        for node in self._closure(nodes, whole_functions=False):
            found.lines.update(lines_of(node) if isinstance(node, ast.stmt | ast.expr) else ())
            if isinstance(node, ast.Attribute) and node.attr in ("version_info", "python_version"):
                found.reads_python_s_version = True
            if isinstance(node, ast.arg) and not self._arguments_for(node):
                found.is_foreign = True
            if isinstance(node, ast.Name) and _is_read(node):
                self._add_what_is_imported(node, found)
        return found

    def origins_of_stop(self, statement: ast.stmt) -> Origins:
        """Find what decided that the script stopped at this statement."""
        if isinstance(statement, ast.Assert):
            return self.origins([statement.test])
        if isinstance(statement, ast.Raise) and "SystemExit" not in ast.unparse(statement):
            return self.origins(self._conditions_of(statement))  # its message decides nothing
        return self.origins([statement, *self._conditions_of(statement)])

    def is_work(self, statement: ast.stmt) -> bool:
        """Say whether running the statement, without its blocks, would put TensorFlow to work."""
        if isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
            return False
        calls = [node for node in own_nodes(statement) if isinstance(node, ast.Call)]
        called = [call.func for call in calls if not _ONLY_READS.search(_dotted(call.func))]
        for node in own_nodes(statement):  # `x * 2` is an op too, and `"%s" % x` is none
            if isinstance(node, ast.BinOp) and not isinstance(node.op, ast.Mod):
                called += [side for side in (node.left, node.right) if isinstance(side, ast.Name)]
        local = {path.stem for path in self._source.local_modules}
        for node in self._closure(map(root_of, called), whole_functions=True):
            if not isinstance(node, ast.Name):
                continue
            if self._names.module_of(node) in local:
                return True
            if self._is_a_tool(node) and not _SETS_THE_SCENE.search(self._path_from(node)):
                return True
        return False

    def is_for_tensorflow(self, statement: ast.stmt) -> bool:
        """Say whether it is a function with a decorator of TensorFlow's, or a class on its base."""
        heads = [*getattr(statement, "decorator_list", ()), *getattr(statement, "bases", ())]
        return any(_LIBRARY.match(self._names.module_of(head) or "") for head in heads)

    def passed_over_from(self, statement: ast.stmt) -> Iterator[ast.stmt]:
        """Give the statements from here to the end of its function that did not run."""
        branch = self._names.parent[statement]
        if isinstance(branch, ast.If | ast.For) and branch.lineno == statement.lineno:
            statement = branch  # as in `if a: b`
        yield from self._passed_over(_blocks_of(statement))
        for inner in (statement, *self._names.ancestors(statement)):
            outer = self._names.parent.get(inner)
            if outer is None or (isinstance(inner, FUNCTIONS) and inner is not statement):
                return
            if isinstance(outer, ast.Try) and inner in outer.body:
                yield from self._passed_over(outer.orelse)
            yield from self._passed_over(self.siblings(inner)[1])

    def _passed_over(self, statements: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
        for statement in statements:
            if isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
                continue
            if not self.has_run(statement):
                yield statement
            elif isinstance(statement, ast.If) and self.origins([statement.test]).is_computed:
                continue  # TensorFlow's result chose the branch
            yield from self._passed_over(_blocks_of(statement))

    def _add_what_is_imported(self, name: ast.Name, found: Origins) -> None:
        module = self._names.module_of(name)
        if module is None or module in _ONLY_LOOK:
            return
        path = self._path_from(name)
        if not _LIBRARY.match(module):
            # `if module is None` only asks whether its import has failed.
            is_an_import_s_test = isinstance(self._names.parent[name], ast.If | ast.Compare)
            found.is_foreign |= not (is_an_import_s_test and self._is_imported_on_trial(name))
        elif _VERSION.fullmatch(path.rpartition(".")[2]) or ".__version__." in path:
            found.reads_its_version = True
        elif not _ASKS_ABOUT_THE_MACHINE.search(path):
            found.names_tensorflow = True
            found.is_computed |= self._computes(name)

    def _is_a_tool(self, name: ast.Name) -> bool:
        """Say whether the name leads to something of TensorFlow's that answers no question."""
        if not _LIBRARY.match(self._names.module_of(name) or ""):
            return False
        path = self._path_from(name)
        return not (_ASKS_ABOUT_THE_MACHINE.search(path) or "version" in path.lower())

    def _computes(self, name: ast.Name) -> bool:
        chain = self._chain_from(name)
        is_called = getattr(self._names.parent[chain], "func", None) is chain
        return (is_called or self._is_a_head(chain)) and self._is_a_tool(name)

    def _is_a_head(self, node: ast.AST) -> bool:
        """Say whether it is a decorator or a base class."""
        return isinstance(self._names.parent[node], (*FUNCTIONS, ast.ClassDef))

    def _chain_from(self, name: ast.Name) -> ast.AST:
        node: ast.AST = name
        while isinstance(self._names.parent[node], ast.Attribute):
            node = self._names.parent[node]
        return node

    def _path_from(self, name: ast.Name) -> str:
        return _dotted(self._chain_from(name))

    def _closure(self, start: Iterable[ast.AST], *, whole_functions: bool) -> Iterator[ast.AST]:
        pending, seen = list(start), set[ast.AST | Variable]()
        while pending:
            for node in own_nodes(pending.pop()):
                if node in seen:
                    continue
                seen.add(node)
                yield node
                if isinstance(node, ast.arg):
                    pending += self._arguments_for(node)
                for function in self._functions_meant_by(node):
                    pending += self._result_of(function, whole_functions)
                variable = self._names.variable.get(node)
                if variable and variable not in seen and _is_read(node):
                    seen.add(variable)
                    pending += self._values_of(variable, whole_functions)

    def _values_of(self, variable: Variable, whole_functions: bool) -> Iterator[ast.AST]:
        binders = self._names.bindings.get(variable, [])
        for binder in binders:
            if isinstance(binder, FUNCTIONS):
                yield from self._result_of(binder, whole_functions)
            elif isinstance(binder, ast.ClassDef):
                yield from binder.bases
            elif isinstance(binder, ast.arg):
                yield binder
            elif not isinstance(binder, ast.alias):
                yield from self._with_conditions(self._names.statement_of(binder))
        if any(isinstance(binder, ast.alias) for binder in binders):
            return
        for use in self._names.uses.get(variable, []):  # as in `errors.append(x)`, or `a.b = x`
            statement = self._names.statement_of(use)
            changed = [statement.value] if isinstance(statement, ast.Expr) else []
            for target in getattr(statement, "targets", changed):
                if root_of(target) is use and getattr(target, "func", None) is not use:
                    yield from self._with_conditions(statement)

    def _is_imported_on_trial(self, name: ast.Name) -> bool:
        binders = self._names.bindings[self._names.variable[name]]
        statements = map(self._names.statement_of, binders)
        return any(isinstance(self._names.parent[one], ast.ExceptHandler) for one in statements)

    def _with_conditions(self, statement: ast.stmt) -> Iterator[ast.AST]:
        """Add the branches that give a flag such as `failed = True` its meaning."""
        yield statement
        value = getattr(statement, "value", statement)
        if isinstance(statement, ast.Expr) or not _has_a_call(value):
            yield from self._conditions_of(statement)

    def _functions_meant_by(self, node: ast.AST) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
        """Find the methods of this name, or the `main` that `app.run()` starts."""
        if not isinstance(node, ast.Attribute):
            return []
        if _dotted(node).endswith("app.run"):
            return self._source.functions.get("main", [])
        return [] if self._names.module_of(node) else self._source.functions.get(node.attr, [])

    def _result_of(
        self, function: ast.FunctionDef | ast.AsyncFunctionDef, whole: bool
    ) -> Iterator[ast.AST]:
        yield from function.decorator_list
        statements = [node for node in ast.walk(function) if isinstance(node, ast.stmt)][1:]
        if whole:
            yield from statements
            return
        returns = [statement for statement in statements if isinstance(statement, ast.Return)]
        for statement in list(filter(self._may_have_run, returns)) or returns:
            yield from self._with_conditions(statement)

    def _arguments_for(self, parameter: ast.arg) -> list[ast.AST]:
        name = getattr(self._names.scope_of(parameter), "name", "")
        found: list[ast.AST] = []
        for call in self._source.calls.get(name, []):
            found += [*call.args, *call.keywords]
        return found

    def _conditions_of(self, statement: ast.stmt) -> list[ast.AST]:
        """List what had to hold for the script to get to the statement, within its function."""
        found: list[ast.AST] = []
        for outer in self._names.ancestors(statement):
            if isinstance(outer, FUNCTIONS):
                break
            if isinstance(outer, ast.If | ast.While):
                found.append(outer.test)
            elif isinstance(outer, ast.ExceptHandler):
                for tried in _blocks_of(self._names.parent[outer]):
                    found += (node for node in ast.walk(tried) if isinstance(node, ast.stmt))
        if isinstance(statement, ast.Return | ast.Raise | ast.Expr):
            # As in `if found: return 0`, a message, and `return 1`.
            before = [other for other in self.siblings(statement)[0] if not _prints(other)]
            if before and isinstance(before[-1], ast.If) and leaves(before[-1].body[-1]):
                found.append(before[-1].test)
        return found

    def siblings(self, node: ast.AST) -> tuple[list[ast.stmt], list[ast.stmt]]:
        """Give the statements of its block that come before it, and those that come after it."""
        for name in ("body", "orelse", "finalbody"):
            block = getattr(self._names.parent[node], name, None)
            if isinstance(block, list) and node in block:
                index = block.index(node)
                return block[:index], block[index + 1 :]
        return [], []


def lines_of(node: ast.stmt | ast.expr) -> range:
    """Give the lines of an expression, or of a statement without its blocks."""
    last = node.end_lineno or node.lineno
    if isinstance(node, ast.stmt) and (body := getattr(node, "body", None)):
        last = max(node.lineno, body[0].lineno - 1)
    return range(node.lineno, last + 1)


def _blocks_of(node: ast.AST) -> list[ast.stmt]:
    """List the statements right inside it, apart from those of its handlers."""
    return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.stmt)]


def _dotted(node: ast.AST) -> str:
    """Spell `a.b(c).d` as `a.b.d`."""
    parts = []
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        if isinstance(node, ast.Attribute):
            parts.append(node.attr)
        node = node.func if isinstance(node, ast.Call) else node.value
    return ".".join([getattr(node, "id", ""), *reversed(parts)])


def _is_read(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)


def _has_a_call(node: ast.AST | None) -> bool:
    return node is not None and any(isinstance(inner, ast.Call) for inner in own_nodes(node))


def _prints(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and _dotted(statement.value) == "print"


def leaves(statement: ast.stmt) -> bool:
    """Say whether it ends its function, or the script."""
    if isinstance(statement, ast.Expr):
        return _dotted(statement.value).endswith(("exit", "quit"))
    return isinstance(statement, ast.Return | ast.Raise)
