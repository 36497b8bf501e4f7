"""Carries a function by its source, with a value for each outside name that it uses.

That is for code which a trace cannot stand for, such as a loop that AutoGraph converts.
"""

import ast
import builtins
import functools
import types
from typing import Any, Dict, List, Optional, Tuple

from . import definitions, sorting, steps
from .rewriting import parameters_of, sources
from .writing import Writer

_MISSING = object()


def gather(function: types.FunctionType, receiver: Any, writer: Writer) -> Optional[Dict[str, Any]]:
    """Say where the function is, and give the code for each dotted name in it that is not local."""
    code = function.__code__
    node = _node_of(code)
    if node is None:
        return None
    outside = {**vars(builtins), **function.__globals__}
    for name, cell in zip(code.co_freevars, function.__closure__ or ()):
        outside[name] = _content_of(cell)
    for name in _bound_in(node):
        outside.pop(name, None)
    parameters = parameters_of(node.args)
    if receiver is not None and parameters:
        outside[parameters[0].arg] = receiver
    values = {}
    for path in _dotted_names(node):
        if path[0] in outside and outside[path[0]] is not vars(builtins).get(path[0], _MISSING):
            length, value = _follow(outside[path[0]], path)
            values[".".join(path[:length])] = _write(value, writer)
    defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    return {
        "file": code.co_filename,
        "line": node.lineno,
        "column": node.col_offset,
        "has_self": receiver is not None,
        "values": values,
        "defaults": [_write(value, writer) for value in defaults],
    }


def _write(value: Any, writer: Writer) -> str:
    is_a_function = isinstance(value, (types.FunctionType, types.MethodType))
    if is_a_function and sorting.owner_of_callee(value) == sorting.PROJECT:
        return writer.use(definitions.function_step(value, is_only_gathered=True).name)
    return writer.write(value, is_constant=sorting.is_plain(value))


def _content_of(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # it is not yet bound
        return None


@functools.lru_cache(maxsize=None)
def _functions_in(file: str) -> List[Any]:
    nodes = ast.walk(ast.parse(sources[file]))
    return [node for node in nodes if isinstance(node, (ast.FunctionDef, ast.Lambda))]


def _node_of(code: types.CodeType) -> Any:
    for node in _functions_in(code.co_filename):
        first_line = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
        names = {parameter.arg for parameter in parameters_of(node.args)}
        is_alike = getattr(node, "name", "<lambda>") == code.co_name
        if is_alike and first_line == code.co_firstlineno and names <= set(code.co_varnames):
            return node
    return None


def _bound_in(function: Any) -> List[str]:
    names = []
    for node in ast.walk(function):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.append(node.id)
        elif isinstance(node, ast.arg):
            names.append(node.arg)
        elif isinstance(node, ast.FunctionDef) and node is not function:
            names.append(node.name)
    return names


def _dotted_names(function: Any) -> List[Tuple[str, ...]]:
    """List the longest names such as `self.config.rate` that the function's body reads."""
    found = []
    pending = list(function.body) if isinstance(function.body, list) else [function.body]
    while pending:
        node = inner = pending.pop()
        path: Tuple[str, ...] = ()
        while isinstance(inner, ast.Attribute) and isinstance(inner.ctx, ast.Load):
            path, inner = (inner.attr, *path), inner.value
        if isinstance(inner, ast.Name):
            found.append((inner.id, *path))
        else:
            pending += ast.iter_child_nodes(node)
    return found


def _follow(value: Any, path: Tuple[str, ...]) -> Tuple[int, Any]:
    """Go along a dotted name for as long as it stays among the project's own objects."""
    for length, name in enumerate(path[1:], 1):
        if not _is_looked_into(value, name):
            return length, value
        member = getattr(value, name, _MISSING)
        is_a_setting = sorting.is_plain(member) or isinstance(member, types.MethodType)
        if member is _MISSING or (sorting.is_the_library_s(value) and not is_a_setting):
            return length, value
        value = member
    return len(path), value


def _is_looked_into(value: Any, name: str) -> bool:
    if isinstance(value, types.ModuleType):
        return sorting.owner_of_module(value.__name__) == sorting.PROJECT
    if sorting.library_bases(type(value)):
        known = steps.code_of(value)
        is_stored = bool(known and known.refs and name in definitions.stored[known.refs[0].id])
        return is_stored or name in definitions.members_of(type(value))
    is_named_tuple = isinstance(value, tuple) and hasattr(value, "_fields")
    is_a_container = isinstance(value, (list, tuple, dict, str)) and not is_named_tuple
    has_code = (
        sorting.is_the_library_s(value) or steps.code_of(value) or hasattr(value, "__array__")
    )
    return not (is_a_container or has_code)
