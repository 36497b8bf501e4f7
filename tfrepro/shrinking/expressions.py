"""Passes inside statements: arguments, operations, lists and numbers."""

import ast
import copy
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from tfrepro.shrinking.draft import Draft, Edit
from tfrepro.shrinking.structure import arguments_of, calls_of, chunks, parameters_of
from tfrepro.source.names import DEFINITIONS, statements_in
from tfrepro.source.rewriting import expression, removal


def _is_the_comparison(draft: Draft, node: ast.AST) -> bool:
    """Tell whether it is the comparison that fails, which must keep both its sides."""
    match node:
        case ast.Call(func=function):
            compares = any(word in ast.unparse(function) for word in ("assert", "close", "equal"))
        case _:
            compares = isinstance(node, ast.Compare)
    return compares and draft.names.statement_of(node) in draft.failing


def _loses_the_comparison(draft: Draft, node: ast.AST, kept: ast.AST | None = None) -> bool:
    lost = set(ast.walk(node)) - set(ast.walk(kept) if kept else ())
    return any(_is_the_comparison(draft, part) for part in lost)


def drop_parameters(draft: Draft) -> Iterator[Edit]:
    """Drop a parameter that is unused, or always given one constant, from every call too."""
    names = draft.names
    for function in statements_in(draft.tree):
        if not isinstance(function, ast.FunctionDef) or not (calls := calls_of(names, function)):
            continue
        read = (arguments_of(function, call) for call in calls)
        given = [arguments for arguments in read if arguments is not None]
        parameters = (parameters_of(function) or []) if len(given) == len(calls) else []
        defaults = dict(zip(parameters[::-1], function.args.defaults[::-1], strict=False))
        for parameter in parameters:
            values = [arguments[parameter.arg] for arguments in given]
            uses = names.uses.get(names.variable[parameter], [])
            is_constant = isinstance(values[0], ast.Constant)
            is_fixed = is_constant and len({ast.dump(value) for value in values}) == 1
            if uses and not (is_fixed and len(names.bindings[names.variable[parameter]]) == 1):
                continue
            holders = [
                names.parent[value] if isinstance(names.parent[value], ast.keyword) else value
                for value in values
            ]
            changes = removal(parameter, *holders, *filter(None, [defaults.get(parameter)]))
            changes |= dict.fromkeys(uses, copy.copy(values[0]))
            yield Edit(changes, lossless=is_fixed)


def drop_optional_parameters(draft: Draft) -> Iterator[Edit]:
    """Drop an unused parameter that callers may leave out, as the library may for a callback."""
    names = draft.names
    for given in ast.walk(draft.tree):
        if isinstance(given, ast.arguments):
            for parameter, default in zip(given.args[::-1], given.defaults[::-1], strict=False):
                if not names.uses.get(names.variable[parameter]):
                    yield Edit(removal(parameter, default))
            for rest in filter(None, [given.vararg, given.kwarg]):
                if not names.uses.get(names.variable[rest]):
                    yield Edit({rest: None})


def drop_arguments(draft: Draft) -> Iterator[Edit]:
    """Drop arguments, decorators, base classes, and the message of an assertion."""
    for node in ast.walk(draft.tree):
        if isinstance(node, ast.Call):
            optional = node.args[2:] if _is_the_comparison(draft, node) else node.args
            for chunk in [*chunks(node.keywords), *([argument] for argument in reversed(optional))]:
                if not any(_loses_the_comparison(draft, argument) for argument in chunk):
                    yield Edit(removal(*chunk))
        elif isinstance(node, DEFINITIONS):
            for part in (*node.decorator_list, *getattr(node, "bases", ())):
                yield Edit(removal(part))
        elif isinstance(node, ast.Assert) and node.msg:
            yield Edit({node.msg: None})


def skip_operations(draft: Draft) -> Iterator[Edit]:
    """Replace an operation by one of its operands, and an assignment by its value."""
    for node in ast.walk(draft.tree):
        if isinstance(node, ast.Assign):
            yield Edit({node: ast.Expr(node.value, lineno=node.lineno, col_offset=0)})
        for operand in _operands(draft, node):
            if not _loses_the_comparison(draft, node, operand):
                yield Edit({node: operand})


def _operands(draft: Draft, node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Call(func=function, args=args):
            is_a_method = isinstance(function, ast.Attribute) and not (
                draft.names.module_of(function) and _is_dotted_name(function)
            )
            receiver = [function.value] if is_a_method else []  # type: ignore[attr-defined]
            inputs = [e for e in args[:3] if not isinstance(e, ast.Constant | ast.Starred)]
            return receiver + inputs
        case ast.BinOp(left=left, right=right) | ast.IfExp(body=left, orelse=right):
            return [left, right]
        case ast.BoolOp(values=values):
            return values
        case ast.UnaryOp(operand=value) | ast.Subscript(value=value, ctx=ast.Load()):
            return [value]
        case ast.List(elts=[item], ctx=ast.Load()):
            return [item]
    return []


def _is_dotted_name(node: ast.expr) -> bool:
    return (
        _is_dotted_name(node.value) if isinstance(node, ast.Attribute) else type(node) is ast.Name
    )


def shrink_lists(draft: Draft) -> Iterator[Edit]:
    """Shorten data, shapes and lists of layers."""
    lists = [node for node in ast.walk(draft.tree) if isinstance(node, ast.List | ast.Tuple)]
    by_length = defaultdict(list)
    for node in lists:
        by_length[len(node.elts)].append(node)
    # Rows, and an input and its expected output, must mostly keep the same length.
    together = [group for group in by_length.values() if len(group) > 1]
    rows = [[row for row in node.elts if row in lists] for node in lists]
    together += [group for group in rows if len(group) > 1]
    groups: list[Any] = [*together, *([node] for node in lists)]
    for group in groups:
        length = min(len(node.elts) for node in group)
        for chunk in chunks(range(length)):
            if len(chunk) < length:
                yield Edit(removal(*(node.elts[index] for node in group for index in chunk)))
    for mapping in ast.walk(draft.tree):
        if isinstance(mapping, ast.Dict):
            pairs = zip(mapping.keys, mapping.values, strict=True)
            yield from (Edit(removal(key, value)) for key, value in pairs if key)


def shrink_numbers(draft: Draft) -> Iterator[Edit]:
    """Make numbers smaller. Equal ones first shrink together, since shapes must agree."""
    by_value: dict[str, list[ast.Constant]] = defaultdict(list)
    for node in ast.walk(draft.tree):
        if isinstance(node, ast.Constant) and type(node.value) in (int, float):
            by_value[repr(node.value)].append(node)
    groups = list(by_value.values())
    singles = [[node] for group in groups if len(group) > 1 for node in group]
    for group in groups + singles:
        for smaller in _smaller_than(group[0].value):
            yield Edit(dict.fromkeys(group, expression(repr(smaller))))


def _smaller_than(number: Any) -> list[float]:
    if isinstance(number, int):
        tries = [1, 2, number // 10, number // 2, *([number - 1] if number < 10 else [])]
        return [smaller for smaller in dict.fromkeys(tries) if 0 < smaller < number]
    rounder = [1.0, float(f"{number:.1g}"), float(f"{number:.3g}")]
    return [short for short in dict.fromkeys(rounder) if len(repr(short)) < len(repr(number))]
