"""The pass that dissolves a class, such as a model, of which there is only one instance."""

import ast
import copy
from collections.abc import Iterator
from typing import Any

from tfrepro.minimize.names import Names, statements_in
from tfrepro.minimize.program import Edit, Program, expression, removal
from tfrepro.minimize.structure import arguments_of

_CALLS = ("__call__", "call")


def dissolve_classes(program: Program) -> Iterator[Edit]:
    """Its attributes become variables, and its methods functions."""
    names = program.names
    for cls in statements_in(program.tree):
        if isinstance(cls, ast.ClassDef) and len(uses := names.uses[names.variable[cls]]) == 1:
            creation = names.parent[uses[0]]
            methods = [each for each in cls.body if isinstance(each, ast.FunctionDef)]
            if isinstance(creation, ast.Call) and all(each.args.args for each in methods):
                yield Edit(_dissolved(names, cls, methods, creation))


def _dissolved(
    names: Names, cls: ast.ClassDef, methods: list[ast.FunctionDef], creation: ast.Call
) -> dict[ast.AST, Any]:
    selves = [method.args.args[0] for method in methods]
    instances: list[ast.AST] = [use for each in selves for use in names.uses[names.variable[each]]]
    changes = removal(
        *selves, *(s for s in statements_in(cls) if ast.unparse(s).startswith("super("))
    )
    functions, set_up = [], []
    for method in methods:
        if method.name != "__init__":
            functions.append(function := copy.copy(method))
            function.name = cls.name.lower() if method.name in _CALLS else method.name
            continue
        set_up = method.body
        bound = ast.Call(creation.func, [creation, *creation.args], creation.keywords)
        given = arguments_of(method, bound) or {}
        for parameter in method.args.args[1:] if given else ():
            changes |= dict.fromkeys(names.uses[names.variable[parameter]], given[parameter.arg])
    match statement := names.statement_of(creation):
        case ast.Assign(targets=[ast.Name() as target], value=value) if value is creation:
            instances += names.uses[names.variable[target]]
            changes[statement] = set_up
        case _:
            instances.append(creation)
            changes[statement] = [*set_up, statement]
    for instance in instances:
        outer = names.parent[instance]
        if isinstance(outer, ast.Attribute):
            name = cls.name.lower() if outer.attr in _CALLS else outer.attr
            changes[outer] = ast.Name(name, outer.ctx)
        else:
            changes[instance] = expression(cls.name.lower())
    return changes | {cls: functions}
