"""Names what a script uses of TensorFlow and Keras, by following its imports and variables."""

import ast
import re

from tfrepro.source.script import Source

# Calls that set the scene. One of them is named only if there is no other.
_SCENERY = re.compile(
    r"constant|convert_to_\w+|Variable|placeholder|Input|Sequential|Model|Session|Graph|Tensor\w*"
    r"|Session\.run|function|(ones|zeros)(_like)?|a?range|array|cast|print|\w*seed|numpy|main"
    r"|(en|dis)able_\w+|assert\w*|\w+_initializer|GradientTape(\.watch)?|uniform|normal|device"
)
_NO_FUNCTION = re.compile(
    r"(b?float|q?u?int|complex)\d\w*|bool|string|half|double|newaxis|compat|v[12]|[_A-Z]\w*"
)


def library_calls(script: Source) -> dict[ast.AST, str]:
    """Give what it calls of TensorFlow and Keras, or hands on, in the order of their ends."""
    found: list[ast.expr] = []
    for node in script.nodes:
        if isinstance(node, ast.Call) or (
            isinstance(node, ast.Attribute) and _is_handed_on(script, node)
        ):
            found.append(node)
    found.sort(key=lambda node: (node.end_lineno, node.end_col_offset))
    return {node: name for node in found if (name := library_name(script, node))}


def library_name(script: Source, node: ast.AST) -> str:
    """Name a call or an attribute, such as tf.GradientTape.gradient, if it is the library's."""
    name = _full_name(script, node.func if isinstance(node, ast.Call) else node)
    return re.sub(r"^tensorflow", "tf", name) if re.match(r"(tensorflow|keras)\.", name) else ""


def is_scenery(name: str) -> bool:
    """Say whether such a call only sets the scene."""
    parts = name.split(".")
    return any(_SCENERY.fullmatch(".".join(parts[-count:])) for count in (1, 2))


def _is_handed_on(script: Source, node: ast.Attribute) -> bool:
    parent = script.names.parent[node]
    is_whole = not isinstance(parent, ast.Attribute) and getattr(parent, "func", None) is not node
    is_of_a_module = script.names.module_of(node) and "(" not in ast.unparse(node)
    return bool(is_whole and is_of_a_module and not _NO_FUNCTION.fullmatch(node.attr))


def _full_name(script: Source, node: ast.AST, depth: int = 3) -> str:
    """Follow imports, and variables that hold an object: `tape.gradient` is a GradientTape's."""
    match node:
        case ast.Attribute(value=value, attr=name):
            return f"{_full_name(script, value, depth)}.{name}"
        case ast.Call(func=function):
            name = _full_name(script, function, depth)
            return name if name.rpartition(".")[2][:1].isupper() else ""
        case ast.Name() if depth:
            variable = script.names.variable.get(node)
            for binder in script.names.bindings.get(variable, [])[:1] if variable else ():
                match binder, script.names.parent[binder]:
                    case ast.alias(name=name), ast.ImportFrom(module=module):
                        return f"{module}.{name}"
                    case ast.alias(name=name, asname=alias), _:
                        return name if alias else name.partition(".")[0]
                    case _, ast.Assign(value=value) | ast.withitem(context_expr=value):
                        return _full_name(script, value, depth - 1)
    return ""
