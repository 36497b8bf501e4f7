"""Makes one step a line into code as people write it. Each change keeps what the code does."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from tfrepro.replay.code import transformed
from tfrepro.shrinking.structure import blocks_of
from tfrepro.source.names import Names, own_nodes

_WIDTH = 84
_OURS = re.compile(r"_[vc]\d+")
_NAME_OF_THE_LIBRARY = re.compile(r"_library\('(\w+)([\w.]*)', '(\w*)'\)")


def tidied(tree: ast.Module) -> ast.Module:
    ast.fix_missing_locations(tree)
    _resolve_aliases(tree)
    _lift_definitions(tree)
    reads = Counter(node.id for node in _names_in(tree, ast.Load))
    writes = Counter(node.id for node in _names_in(tree, ast.Store))
    for block in list(blocks_of(tree)):
        _drop_unused_names(block, reads)
        _inline(block, {name for name in reads if reads[name] == writes[name] == 1})
    for block in list(blocks_of(tree)):
        _shorten_functions(block, reads)
    for node in ast.walk(tree):
        if getattr(node, "body", None) == [] and node is not tree:
            node.body.append(ast.Pass())  # type: ignore[attr-defined]
    _share_across_functions(ast.fix_missing_locations(tree))
    return tree


def without_twin_classes(tree: ast.Module) -> ast.Module:
    """Keep one of the classes that read alike. Each object was written with a class of its own."""
    first: dict[str, str] = {}
    twins: dict[str, ast.expr] = {}
    for node in list(tree.body):
        if isinstance(node, ast.ClassDef):
            text = ast.unparse(node).replace(f"class {node.name}", "", 1)
            if first.setdefault(text, node.name) != node.name:
                twins[node.name] = ast.Name(first[text], ast.Load())
                tree.body.remove(node)
    merged: ast.Module = _substitute(tree, twins) if twins else tree
    return ast.fix_missing_locations(merged)


def _names_in(node: ast.AST, context: type) -> Iterator[ast.Name]:
    for inner in ast.walk(node):
        if isinstance(inner, ast.Name) and isinstance(inner.ctx, context):
            yield inner


def _assigned(statement: ast.stmt) -> str | None:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)]) if _OURS.fullmatch(name):
            return name
    return None


def _substitute(node: Any, values: dict[str, ast.expr]) -> Any:
    def change(inner: Any) -> Any:
        is_read = isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Load)
        if is_read and inner.id in values:
            return _substitute(values[inner.id], values)
        return None

    return transformed(node, change)


def _resolve_aliases(tree: ast.Module) -> None:
    """Take out each `a = b`. A parameter that an inner function hides keeps its second name."""
    aliases: dict[str, ast.expr] = {}
    for holder in ast.walk(tree):
        for block in filter(None, [getattr(holder, "body", None)]):
            for statement in list(block) if isinstance(block, list) else ():
                name, value = _assigned(statement), getattr(statement, "value", None)
                if name and isinstance(value, ast.Name) and not _is_hidden(value.id, name, block):
                    aliases[name] = value
                    block.remove(statement)
    transformed(tree, lambda n: _renamed(n, aliases))


def _renamed(node: Any, aliases: dict[str, ast.expr]) -> Any:
    if not (isinstance(node, ast.Name) and node.id in aliases):
        return None
    while node.id in aliases:
        node = aliases[node.id]
    return ast.Name(node.id, ast.Load())


def _is_hidden(parameter: str, alias: str, block: list[ast.stmt]) -> bool:
    inner = [
        n for statement in block for n in ast.walk(statement) if isinstance(n, ast.FunctionDef)
    ]
    return any(
        any(isinstance(node, ast.arg) and node.arg == parameter for node in ast.walk(function.args))
        and any(name.id == alias for name in _names_in(function, ast.Load))
        for function in inner
    )


def _lift_definitions(tree: ast.Module) -> None:
    """Move a function or a class to the top level, unless it uses a variable around it."""
    names = Names(ast.fix_missing_locations(tree))
    nested = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef | ast.ClassDef)
        and _OURS.fullmatch(node.name)
        and names.parent[node] is not tree
    ]
    lifted: set[str] = set()
    for node in sorted(nested, key=lambda node: -len(list(names.ancestors(node)))):
        around = set(names.ancestors(node)) - {tree}
        used = {
            names.variable[name] for name in _names_in(node, ast.Load) if name in names.variable
        }
        if any(scope in around and name not in lifted for scope, name in used):
            continue
        lifted.add(node.name)
        names.parent[node].body.remove(node)  # type: ignore[attr-defined]
        outermost = next(each for each in tree.body if each in around)
        tree.body.insert(tree.body.index(outermost), node)


def _drop_unused_names(block: list[ast.stmt], reads: Counter[str]) -> None:
    for index, statement in enumerate(block):
        if (name := _assigned(statement)) and not reads[name]:
            block[index] = ast.Expr(statement.value)  # type: ignore[attr-defined]
        elif isinstance(statement, ast.With):
            (item, *_) = statement.items
            name = getattr(item.optional_vars, "id", "")
            if _OURS.fullmatch(name) and not reads[name]:
                item.optional_vars = None


def _width(node: ast.AST) -> int:
    text = ast.unparse(ast.fix_missing_locations(node)).partition("\n")[0]
    return len(_NAME_OF_THE_LIBRARY.sub(r"tf\2.\3", re.sub(r"_[vc]\d+", "value", text)))


def _inline(block: list[ast.stmt], used_once: set[str]) -> None:
    """Put a value into the next statement, if only that uses it and the line stays short."""
    index = 0
    while index < len(block) - 1:
        name, user = _assigned(block[index]), block[index + 1]
        is_simple = not isinstance(user, ast.FunctionDef | ast.ClassDef | ast.For | ast.While)
        uses = [node for node in own_nodes(user) if getattr(node, "id", None) == name]
        if name in used_once and is_simple and uses:
            value = block[index].value  # type: ignore[attr-defined]
            must = isinstance(value, ast.Constant | ast.Attribute) or isinstance(user, ast.With)
            if must or _width(user) + _width(value) - len("value") <= _WIDTH:
                block[index : index + 2] = [_substitute(user, {name: value})]
                index = max(0, index - 1)
                continue
        index += 1


def _shorten_functions(block: list[ast.stmt], reads: Counter[str]) -> None:
    """Write a function that is used once as decorated, or as a lambda."""
    for index in range(len(block) - 2, -1, -1):
        function, user = block[index : index + 2]
        if not (isinstance(function, ast.FunctionDef) and reads[function.name] == 1):
            continue
        match user, function.body:
            case (
                ast.Assign([ast.Name(id=name)], ast.Call(decorator, [ast.Name(id=given)], [])),
                _,
            ) if given == function.name and re.search(r"function|gradient", ast.unparse(decorator)):
                function.name, function.decorator_list = name, [decorator]
                block.remove(user)
            case (ast.Assign() | ast.Expr() | ast.Return(), [ast.Return(ast.expr() as value)]):
                short = ast.Lambda(function.args, value)
                callees = [node.func for node in ast.walk(user) if isinstance(node, ast.Call)]
                if any(getattr(callee, "id", None) == function.name for callee in callees):
                    continue
                is_used = any(name.id == function.name for name in _names_in(user, ast.Load))
                if (
                    is_used
                    and _OURS.fullmatch(function.name)
                    and _width(user) + _width(short) <= _WIDTH
                ):
                    _substitute(user, {function.name: short})
                    block.remove(function)


def _share_across_functions(tree: ast.Module) -> None:
    """Declare as global what one function makes and another uses."""
    names = Names(tree)
    for (scope, name), binders in list(names.bindings.items()):
        if binders and name in names.undefined and isinstance(scope, ast.FunctionDef):
            scope.body.insert(0, ast.Global([name]))
