"""The statements that can bear on a given one. In doubt, a statement is counted in."""

import ast
import re
from collections.abc import Iterable, Iterator

from tfrepro.source.names import (
    DEFINITIONS,
    FUNCTIONS,
    Names,
    Variable,
    own_nodes,
    root_of,
    statements_in,
)

_CHATTER = re.compile(r"p?print|tf\.print|.*\.(debug|info|warning|summary)|plt\..*")
_LIBRARIES = ("tensorflow", "keras", "numpy", "random", "os")


def slice_of(names: Names, targets: Iterable[ast.stmt]) -> set[ast.stmt]:
    """Find what the targets read, what may change that, what leads to them, and all settings."""
    settings = [
        statement for statement in statements_in(names.tree) if _is_a_setting(names, statement)
    ]
    return _closure(names, targets, changes=True) | _closure(names, settings, changes=False)


def calls_tensorflow(names: Names, targets: Iterable[ast.stmt]) -> bool:
    """Tell whether the targets depend on a call into TensorFlow, and not merely on its names."""
    return any(
        isinstance(node, ast.Call) and names.module_of(node) in ("tensorflow", "keras")
        for statement in _closure(names, targets, changes=True)
        for node in own_nodes(statement)
    )


def _closure(names: Names, start: Iterable[ast.stmt], *, changes: bool) -> set[ast.stmt]:
    found: set[ast.stmt] = set()
    pending = list(start)
    while pending:
        if (statement := pending.pop()) in found:
            continue
        found.add(statement)
        pending += _control(names, statement, found)
        for variable in names.read_by(statement):
            pending += _bindings(names, variable, statement)
            pending += _changes(names, variable) if changes else ()
    return found


def _control(names: Names, statement: ast.stmt, found: set[ast.stmt]) -> Iterator[ast.stmt]:
    """Give the statements that decide whether this one runs."""
    outer = next((e for e in names.ancestors(statement) if isinstance(e, ast.stmt)), None)
    if outer is None or outer in found:
        return
    yield outer
    jumps = ast.Return if isinstance(outer, FUNCTIONS) else ast.Break | ast.Continue
    if isinstance(outer, (*FUNCTIONS, ast.For, ast.While)):
        yield from (inner for inner in statements_in(outer) if isinstance(inner, jumps))
    if isinstance(outer, DEFINITIONS):
        callers = [names.statement_of(use) for use in names.uses[names.variable[outer]]]
        yield from callers
        for caller in callers if isinstance(outer, ast.ClassDef) else ():
            for node in own_nodes(caller):  # any use of an instance may call the method
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                    yield from map(names.statement_of, names.uses[names.variable[node]])


def _bindings(names: Names, variable: Variable, reader: ast.stmt) -> Iterator[ast.stmt]:
    for binder in names.bindings.get(variable, ()):
        if isinstance(binder, ast.arg):
            continue  # its callers give it its value
        yield names.statement_of(binder)
        if isinstance(binder, DEFINITIONS) and not _merely_calls(reader, variable[1]):
            yield from (inner for inner in statements_in(binder) if not _is_chatter(inner))


def _merely_calls(statement: ast.stmt, name: str) -> bool:
    """Tell whether it is like `main(3)`, whose body matters only through globals."""
    named = [node.id for node in ast.walk(statement) if isinstance(node, ast.Name)]
    return named == [name] and ast.unparse(statement).startswith(f"{name}(")


def _changes(names: Names, variable: Variable) -> Iterator[ast.stmt]:
    binders = names.bindings.get(variable, ())
    if all(_is_immutable(names, binder) for binder in binders):
        return
    for use in names.uses[variable]:
        statement = names.statement_of(use)
        if not _is_chatter(statement) and _may_change(names, use, statement):
            yield statement


def _is_immutable(names: Names, binder: ast.AST) -> bool:
    value = getattr(names.parent[binder], "value", None)
    return isinstance(binder, (ast.alias, *DEFINITIONS)) or isinstance(value, ast.Constant)


def _may_change(names: Names, use: ast.Name, statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr | ast.AugAssign | ast.Delete):
        return True
    for outer in names.ancestors(use):
        if outer is statement:
            break
        stores = isinstance(getattr(outer, "ctx", None), ast.Store) and root_of(outer) is use
        if stores or (isinstance(outer, ast.Call) and not names.module_of(outer)):
            return True
    return False


def _is_chatter(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(value=ast.Call(func=function)):
            return bool(_CHATTER.fullmatch(ast.unparse(function)))
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _is_a_setting(names: Names, statement: ast.stmt) -> bool:
    """Tell whether it sets something global, such as a seed or the default float type."""
    match statement:
        case ast.Expr(value=ast.Call() as node) | ast.Assign(targets=[ast.Subscript() as node]):
            checks = "assert" in ast.unparse(getattr(node, "func", node))
            return names.module_of(node) in _LIBRARIES and not (checks or _is_chatter(statement))
    return False
