"""Passes over statements. Each takes a draft and yields edits, the boldest first."""

import ast
import copy
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from tfrepro.shrinking.draft import Draft, Edit
from tfrepro.source.names import DEFINITIONS, Names, own_nodes, statements_in
from tfrepro.source.rewriting import expression, removal

T = TypeVar("T")

_READABLE_WIDTH = 88
_CALLS = ("__call__", "call")


def chunks(items: Sequence[T]) -> Iterator[Sequence[T]]:
    """Give all items, then halves, quarters and so on down to single ones, each from the end."""
    size = len(items)
    while size:
        yield from (items[max(0, end - size) : end] for end in range(len(items), 0, -size))
        size //= 2


def blocks_of(tree: ast.AST) -> Iterator[list[ast.stmt]]:
    for node in ast.walk(tree):
        for field in ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(node, field, None), list) and block:
                yield block


def keep_the_relevant(draft: Draft) -> Iterator[Edit]:
    """Drop all that the failing statement does not depend on, in one try."""
    if draft.failing:
        others = set(statements_in(draft.tree)) - draft.relevant
        yield Edit(removal(*(other for other in others if not _imports_tensorflow(other))))


def _imports_tensorflow(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import) and "tensorflow" in ast.unparse(statement)


def drop_unused(draft: Draft) -> Iterator[Edit]:
    """Drop imports, functions and classes that nothing names."""
    names = draft.names
    unused = []
    for (scope, _), binders in names.bindings.items():
        for binder in binders:
            is_used = names.uses.get(names.variable[binder]) or isinstance(scope, ast.ClassDef)
            if is_used or getattr(names.parent[binder], "module", None) == "__future__":
                continue
            if isinstance(binder, ast.alias) and binder.name != "*":
                statement: Any = names.parent[binder]
                unused.append(statement if len(statement.names) == 1 else binder)
            elif isinstance(binder, DEFINITIONS):
                unused.append(binder)
    for chunk in chunks(unused):
        yield Edit(removal(*chunk), lossless=True)


def drop_statements(draft: Draft) -> Iterator[Edit]:
    for block in blocks_of(draft.tree):
        yield from drop_from(draft, block)


def drop_from(draft: Draft, block: Sequence[ast.stmt]) -> Iterator[Edit]:
    for chunk in chunks(block):
        yield Edit(removal(*_with_dependants(draft.names, chunk)))


def _with_dependants(names: Names, statements: Sequence[ast.stmt]) -> set[ast.stmt]:
    """Add to these the statements that would be left with an undefined name."""
    dropped: set[ast.stmt] = set()
    gone: set[ast.AST] = set()
    pending = list(statements)
    while pending:
        if (statement := pending.pop()) in gone:
            continue
        dropped.add(statement)
        gone.update(inside := list(ast.walk(statement)))
        for variable in {names.variable[node] for node in inside if node in names.variable}:
            if (binders := names.bindings.get(variable)) and gone.issuperset(binders):
                pending += map(names.statement_of, names.uses.get(variable, ()))
    return dropped


def unwrap_blocks(draft: Draft) -> Iterator[Edit]:
    for statement in statements_in(draft.tree):
        match statement:
            case ast.If(test=test, body=body, orelse=orelse):
                is_main = ast.unparse(test) == "__name__ == '__main__'"
                yield Edit({statement: body}, lossless=is_main)
                yield Edit({statement: orelse})
            case ast.For(target=target, iter=items, body=body):
                yield Edit({statement: body})
                yield Edit({statement: [_assignment(target, _first_of(items)), *body]})
            case ast.With(items=items, body=body):
                yield Edit({statement: body})
                bound = [(item.optional_vars, item.context_expr) for item in items]
                kept = [_assignment(name, value) for name, value in bound if name]
                yield Edit({statement: [*kept, *body]})
            case ast.While(body=body) | ast.Try(body=body):
                yield Edit({statement: body})


def _assignment(target: ast.expr, value: ast.expr) -> ast.Assign:
    return ast.Assign([target], value, lineno=0)


def _first_of(items: ast.expr) -> ast.expr:
    match items:
        case ast.Call(func=ast.Name(id="range"), args=[_]):
            return expression("0")
        case ast.List(elts=[first, *_]) | ast.Tuple(elts=[first, *_]):
            return first
    return ast.Call(expression("next"), [ast.Call(expression("iter"), [items], [])], [])


def parameters_of(function: ast.FunctionDef) -> list[ast.arg] | None:
    """List its parameters, or give None unless all are of the plain kind."""
    given = function.args
    is_plain = not (given.vararg or given.kwarg or given.kwonlyargs or given.posonlyargs)
    return given.args if is_plain else None


def arguments_of(function: ast.FunctionDef, call: ast.Call) -> dict[str, ast.expr] | None:
    """Give the expression that each parameter gets, or None if that is not plain to see."""
    if (parameters := parameters_of(function)) is None:
        return None
    names = [parameter.arg for parameter in parameters]
    values = dict(zip(names[::-1], function.args.defaults[::-1], strict=False))
    values |= dict(zip(names, call.args, strict=False))
    values |= {str(keyword.arg): keyword.value for keyword in call.keywords}
    starred = any(isinstance(argument, ast.Starred) for argument in call.args)
    return None if starred or set(values) != set(names) else {n: values[n] for n in names}


def calls_of(names: Names, function: ast.FunctionDef) -> list[ast.Call] | None:
    """List its calls, or give None if the function is also passed around."""
    uses = names.uses.get(names.variable[function], [])
    parents = [names.parent[use] for use in uses]
    calls = [node for node in parents if isinstance(node, ast.Call) and node.func in uses]
    return calls if len(calls) == len(uses) else None


def inline_functions(draft: Draft) -> Iterator[Edit]:
    """Inline functions that are called once, and return only at their end."""
    names = draft.names
    for function in statements_in(draft.tree):
        if not isinstance(function, ast.FunctionDef) or function.decorator_list:
            continue
        calls = calls_of(names, function) or []
        if len(calls) != 1 or function in names.ancestors(calls[0]):
            continue
        *body, last = function.body
        body += [] if isinstance(last, ast.Return) else [last]
        exits = ast.Return | ast.Yield | ast.YieldFrom | ast.Global | ast.Nonlocal
        leaves = any(
            isinstance(node, exits) and names.scope_of(node) is function
            for node in ast.walk(function)
            if node is not last or not isinstance(last, ast.Return)
        )
        if not leaves and (arguments := arguments_of(function, calls[0])) is not None:
            result = last.value if isinstance(last, ast.Return) else None
            yield _inlined(names, function, calls[0], arguments, body, result)


def _inlined(
    names: Names,
    function: ast.FunctionDef,
    call: ast.Call,
    arguments: dict[str, ast.expr],
    body: list[ast.stmt],
    result: ast.expr | None,
) -> Edit:
    passed_on = {name for name, value in arguments.items() if ast.unparse(value) == name}
    steps: list[ast.stmt] = [
        _assignment(ast.Name(name, ast.Store()), value)
        for name, value in arguments.items()
        if name not in passed_on
    ]
    statement = names.statement_of(call)
    is_alone = isinstance(statement, ast.Expr) and statement.value is call
    changes: dict[ast.AST, Any] = {function: [], call: result or expression("None")}
    changes[statement] = [*steps, *body] + ([] if is_alone and not result else [statement])
    own = {name for scope, name in names.bindings if scope is function} - passed_on
    taken = {name for scope, name in names.bindings if scope in names.ancestors(call)}
    comes_first = getattr(statement, "value", None) is call
    stays_global = names.scope_of(call) is names.tree or not taken & {
        node.id for node in ast.walk(function) if isinstance(node, ast.Name)
    }
    return Edit(changes, lossless=comes_first and stays_global and not own & taken)


def inline_variables(draft: Draft) -> Iterator[Edit]:
    """Inline variables that are used once or are short, while the line stays readable."""
    names = draft.names
    for block in blocks_of(draft.tree):
        for statement, following in zip(block, [*block[1:], None], strict=True):
            match statement:
                case ast.Assign(targets=[ast.Name() as target], value=value):
                    variable = names.variable[target]
                case _:
                    continue
            uses, width = names.uses.get(variable, []), len(ast.unparse(value))
            is_short = isinstance(value, ast.Constant | ast.Name | ast.Attribute) and width < 16
            if len(names.bindings[variable]) != 1 or not (len(uses) == 1 or (uses and is_short)):
                continue
            users = {names.statement_of(use) for use in uses}
            if all(_width(user) + width - len(target.id) <= _READABLE_WIDTH for user in users):
                in_order = users == {following} and _runs_once(names, uses[0], statement)
                lossless = isinstance(value, ast.Constant) or in_order
                yield Edit({statement: [], **dict.fromkeys(uses, value)}, lossless)


def merge_variables(draft: Draft) -> Iterator[Edit]:
    """Drop `b = a`, and call b by a's name from there on."""
    names = draft.names
    for statement in statements_in(draft.tree):
        match statement:
            case ast.Assign(targets=[ast.Name() as target], value=ast.Name(id=name)):
                variable = names.variable[target]
                nodes = [*names.bindings[variable], *names.uses.get(variable, ())]
                renamed = {n: ast.Name(name, n.ctx) for n in nodes if isinstance(n, ast.Name)}
                yield Edit({**renamed, statement: []})


def _width(statement: ast.stmt) -> int:
    return len(ast.unparse(statement).strip().partition("\n")[0])


def _runs_once(names: Names, use: ast.Name, beside: ast.stmt) -> bool:
    user = names.statement_of(use)
    is_simple = isinstance(user, ast.Assign | ast.Expr | ast.Return | ast.Assert)
    return is_simple and names.scope_of(use) is names.scope_of(beside) and use in own_nodes(user)


def dissolve_classes(draft: Draft) -> Iterator[Edit]:
    """Dissolve a class that has one instance: its attributes become variables, and its methods
    functions."""
    names = draft.names
    for cls in statements_in(draft.tree):
        if isinstance(cls, ast.ClassDef) and len(uses := names.uses[names.variable[cls]]) == 1:
            creation = names.parent[uses[0]]
            methods = [node for node in cls.body if isinstance(node, ast.FunctionDef)]
            if isinstance(creation, ast.Call) and all(method.args.args for method in methods):
                yield Edit(_dissolved(names, cls, methods, creation))


def _dissolved(
    names: Names, cls: ast.ClassDef, methods: list[ast.FunctionDef], creation: ast.Call
) -> dict[ast.AST, Any]:
    selves = [method.args.args[0] for method in methods]
    instances: list[ast.AST] = [use for own in selves for use in names.uses[names.variable[own]]]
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
