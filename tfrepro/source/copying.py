"""Copies the checks that a script uses into it, so that it runs without tfrepro."""

import ast
import builtins
import copy
import functools
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tfrepro.source.names import Names
from tfrepro.source.parsing import syntax_tree
from tfrepro.source.rewriting import expression, rewritten

# Each uses only those before it.
_MODULES = (
    "worker/system.py",
    "worker/gauges.py",
    "worker/growth.py",
    "worker/instrumenting.py",
    "worker/recorder.py",
    "worker/cost_recorders.py",
    "checks/printed.py",
    "checks/quoted.py",
    "checks/arrays.py",
    "checks/findings.py",
    "checks/standalone.py",
    "checks/raising.py",
    "checks/output.py",
    "checks/values.py",
    "checks/agreement.py",
    "checks/costs.py",
    "checks/assertions.py",
)
_ANY_NAME = "*"


class CopiedChecks(NamedTuple):
    """The source of some checks and of all that they use."""

    imports: list[str]
    definitions: list[str]

    def __str__(self) -> str:
        return "\n\n\n".join(["\n".join(self.imports), *self.definitions]).strip() + "\n"


def copy_checks(code: str, taken: frozenset[str] = frozenset()) -> CopiedChecks:
    """Copy what `code` uses of the checks. Beside `taken` names it must use `name_in_copy`."""
    library = _library()
    used = Names(syntax_tree(code)).undefined
    roots = [statement for statement in library if _offered_as(statement, taken) in used]
    names = _part_of_the_library(tuple(roots))
    changes = _renames(names, taken)
    imports, definitions = set(), []
    for statement in names.tree.body:
        text = library[statement]
        if changes and any(node in changes for node in ast.walk(statement)):
            text = ast.unparse(rewritten(statement, changes))
        if is_import(statement):
            imports.add(text)
        else:
            definitions.append(text)
    if any(isinstance(new, ast.Attribute) for new in changes.values()):
        imports.add("import builtins")
    return CopiedChecks(sorted(imports), definitions)


@functools.lru_cache(maxsize=8)  # each variant of a script needs the same
def _part_of_the_library(roots: tuple[ast.stmt, ...]) -> Names:
    """Give the names of a module that has the roots and all that they use."""
    needed = needed_by(roots, _library())
    return Names(ast.Module([statement for statement in _library() if statement in needed], []))


def _offered_as(statement: ast.stmt, taken: frozenset[str]) -> str | None:
    if isinstance(statement, ast.FunctionDef):
        return name_in_copy(statement.name, taken)
    return statement.name if isinstance(statement, ast.ClassDef) else None


def names_taken_by(script: ast.Module) -> frozenset[str]:
    """Collect the names that mean something else to a script, as in `time = 3` or `type = 1`."""
    names = Names(script)
    taken = set(names.undefined)
    for (scope, name), binders in names.bindings.items():
        if scope is script and not all(_imports_a_module(node, names) for node in binders):
            taken.add(name)  # `import *` binds _ANY_NAME
    return frozenset(taken)


def _imports_a_module(node: ast.AST, names: Names) -> bool:
    """Say whether it binds a module to that module's own name, as a check's import would."""
    is_plain = isinstance(node, ast.alias) and not node.asname
    return is_plain and isinstance(names.parent[node], ast.Import)


def name_in_copy(name: str, taken: frozenset[str]) -> str:
    """Give the name that a function of the checks has beside the `taken` names."""
    if _ANY_NAME in taken:
        name += "_"
    while name in taken:
        name += "_"
    return name


def _renames(names: Names, taken: frozenset[str]) -> dict[ast.AST, Any]:
    """Plan other names for the globals that are taken. Classes keep theirs, which users see."""
    tree = names.tree
    classes = {node.name for node in tree.body if isinstance(node, ast.ClassDef)}
    changes: dict[ast.AST, Any] = {}
    for node, (scope, name) in names.variable.items():
        free = name_in_copy(name, taken)
        # `super` works only by that name.
        if scope is not tree or free == name or name in classes or name == "super":
            continue
        if isinstance(node, ast.alias):
            changes[node] = ast.alias(node.name, free)
        elif isinstance(node, ast.FunctionDef):
            changes[node] = copy.copy(node)
            changes[node].name = free
        elif name in names.defined:
            changes[node] = expression(free)
        elif hasattr(builtins, name):
            changes[node] = expression(f"builtins.{name}")
    return changes


@functools.cache
def _library() -> dict[ast.stmt, str]:
    """Read each statement that can be copied, with its text. All share one namespace."""
    library = {}
    for module in _MODULES:
        text = _without_annotations((Path(__file__).parents[1] / module).read_bytes())
        for statement, written in as_written(text, syntax_tree(text).body).items():
            is_among_ours = isinstance(statement, ast.ImportFrom) and statement.level
            if not is_among_ours:
                library[statement] = written.strip()
    return library


def _without_annotations(content: bytes) -> str:
    """Cut out the annotations, which would only need more imports. Comments stay."""
    starts = [0, *itertools.accumulate(map(len, content.splitlines(keepends=True)))]
    spans = []
    for node in ast.walk(syntax_tree(content)):
        for field, sign in (("annotation", b":"), ("returns", b" ->")):
            if annotation := getattr(node, field, None):
                start = starts[annotation.lineno - 1] + annotation.col_offset
                end = starts[annotation.end_lineno - 1] + annotation.end_col_offset
                start = content.rindex(sign, 0, start)
                if isinstance(node, ast.arg) and content.startswith(b" = ", end):
                    spans.append((start, end + len(" = "), b"="))
                else:
                    spans.append((start, end, b""))
    for start, end, left in sorted(spans, reverse=True):
        content = content[:start] + left + content[end:]
    return content.decode()


def as_written(text: str, statements: Sequence[ast.stmt]) -> dict[ast.stmt, str]:
    """Give the text of each top-level statement, with the comments and blank lines above it."""
    lines = text.split("\n")
    written, start = {}, 0
    for statement in statements:
        written[statement] = "\n".join(lines[start : statement.end_lineno])
        start = statement.end_lineno or 0
    return written


def needed_by(roots: Iterable[ast.stmt], statements: Iterable[ast.stmt]) -> set[ast.stmt]:
    """Find the statements that the roots need. A later import or `def` hides an earlier one."""
    binders: dict[str, list[ast.stmt]] = {}
    for statement in statements:
        for name in names_bound_by(statement):
            if is_import(statement) or isinstance(statement, ast.FunctionDef):
                binders[name] = []
            binders.setdefault(name, []).append(statement)
    needed: set[ast.stmt] = set()
    pending = list(roots)
    while pending:
        statement = pending.pop()
        if statement in needed:
            continue
        needed.add(statement)
        module = ast.Module([statement], [])
        for scope, name in Names(module).uses:
            if scope is module:
                pending += binders.get(name, [])
    return needed


def names_bound_by(statement: ast.stmt) -> set[str]:
    """Collect the global names that a top-level statement binds."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    return Names(ast.Module([statement], [])).defined


def is_import(statement: ast.stmt) -> bool:
    """Say whether it is an import of either form."""
    return isinstance(statement, ast.Import | ast.ImportFrom)
