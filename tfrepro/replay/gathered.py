"""Takes a function out of the project's source, with values in place of its outside names."""

import ast
import copy
import functools
from typing import Any

from tfrepro.replay.code import transformed
from tfrepro.replay.record import Gathered
from tfrepro.shrinking.structure import blocks_of
from tfrepro.source.parsing import expression_tree, parse


@functools.lru_cache(maxsize=32)
def _functions_in(source: str) -> dict[tuple[int, int], ast.FunctionDef | ast.Lambda]:
    nodes = ast.walk(parse(source) or ast.Module([], []))
    return {
        (node.lineno, node.col_offset): node
        for node in nodes
        if isinstance(node, ast.FunctionDef | ast.Lambda)
    }


def function_from(gathered: Gathered, source: str) -> ast.FunctionDef | None:
    """Give the function without `self`, decorators, annotations or docstrings."""
    node = copy.deepcopy(_functions_in(source).get((gathered.line, gathered.column)))
    if node is None:
        return None
    arguments = node.args
    body = [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body
    if gathered.has_self:
        del (arguments.posonlyargs or arguments.args)[:1]
    defaults = iter(map(expression_tree, gathered.defaults))
    arguments.defaults = [next(defaults, default) for default in arguments.defaults]
    arguments.kw_defaults = [
        default and next(defaults, default) for default in arguments.kw_defaults
    ]

    def resolve(inner: Any) -> Any:
        is_read = isinstance(getattr(inner, "ctx", None), ast.Load)
        if isinstance(inner, ast.Name | ast.Attribute) and is_read:
            code = gathered.values.get(_dotted(inner))
            return expression_tree(code) if code else None
        match inner:
            case ast.Expr(value=ast.Constant()) | ast.Global() | ast.Nonlocal():
                return ast.Pass()
            case ast.Call(func=ast.Name(id="super")):
                return expression_tree("super()")
            case ast.AnnAssign(target=target, value=value):
                return transformed(ast.Assign([target], value), resolve) if value else ast.Pass()
        return None

    function = definition("function", arguments, [transformed(each, resolve) for each in body])
    _drop_dead_branches(function)
    for inner in ast.walk(function):
        if isinstance(inner, ast.arg):
            inner.annotation = None
        elif isinstance(inner, ast.FunctionDef):
            inner.returns = None
            inner.body = [each for each in inner.body if not isinstance(each, ast.Pass)] or [
                ast.Pass()
            ]
    return function


def as_identity(function: ast.FunctionDef) -> ast.FunctionDef:
    """Keep only a function's signature, and have it return its first argument."""
    first = [ast.Name(parameter.arg, ast.Load()) for parameter in function.args.args[:1]]
    return definition(function.name, function.args, [ast.Return(name) for name in first])


def _drop_dead_branches(function: ast.FunctionDef) -> None:
    """Decide each `if` that only asks about a setting, which is a constant by now."""
    for block in list(blocks_of(function))[::-1]:
        for statement in list(block):
            if isinstance(statement, ast.If) and (truth := _truth_of(statement.test)) is not None:
                at = block.index(statement)
                block[at : at + 1] = (statement.body if truth else statement.orelse) or [ast.Pass()]


def _truth_of(test: ast.expr) -> bool | None:
    match test:
        case ast.Constant(value):
            return bool(value)
        case ast.UnaryOp(ast.Not(), ast.Constant(value)):
            return not value
        case ast.Compare(ast.Constant(left), [ast.Eq() | ast.Is()], [ast.Constant(right)]):
            return bool(left == right)
        case ast.Compare(ast.Constant(left), [ast.NotEq() | ast.IsNot()], [ast.Constant(right)]):
            return bool(left != right)
    return None


def _dotted(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else "?"


def definition(name: str, arguments: ast.arguments, body: list[ast.stmt]) -> ast.FunctionDef:
    function: Any = copy.copy(_EMPTY_FUNCTION)
    function.name, function.args, function.decorator_list = name, arguments, []
    function.body = body or [ast.Pass()]
    return function  # type: ignore[no-any-return]


_EMPTY_FUNCTION = _functions_in("def f(): pass")[1, 0]  # with whichever fields this Python has
