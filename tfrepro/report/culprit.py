"""Which call of a script fails, and in whose code."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tfrepro.model import Symptom
from tfrepro.model.symptom import CallFrame
from tfrepro.source.names import FUNCTIONS, own_nodes
from tfrepro.source.script import Source

_LIBRARY = re.compile(r"(tensorflow|keras|tf_keras)\w*")
# These pass a failure on, or are the script's means to raise one.
_BYSTANDERS = re.compile(r"traceback_utils|/autograph/|/test_util\.py|/platform/\w*test\.py")
_REFUSALS = {"ValueError", "TypeError", "InvalidArgumentError"}
# Calls that set the scene. One of them is named only if there is no other.
_SCENERY = re.compile(
    r"constant|convert_to_\w+|Variable|placeholder|Input|Sequential|Model|Session|Graph|Tensor\w*"
    r"|Session\.run|function|(ones|zeros)(_like)?|a?range|array|cast|print|\w*seed|numpy|main"
    r"|(en|dis)able_\w+|assert\w*|\w+_initializer|GradientTape(\.watch)?|uniform|normal|device"
)
_NO_FUNCTION = re.compile(
    r"(b?float|q?u?int|complex)\d\w*|bool|string|half|double|newaxis|compat|v[12]|[_A-Z]\w*"
)


@dataclass(frozen=True)
class Culprit:
    """The call that a failure is blamed on, and whose code it is."""

    call: str  # such as tf.GradientTape.gradient, or empty
    context: str  # such as "in a tf.function", or empty
    raiser: CallFrame | None  # None for the script's own check, and for a cost or an output
    uses_keras: bool
    is_in_keras: bool


def find_culprit(script: Source, symptom: Symptom | None, *, is_whole: bool = True) -> Culprit:
    """Name the call of the script that is likeliest to be at fault.

    In one module of many, a call is named only if it raised: the rest may be unrelated.
    """
    frames = _frames_below_the_script(symptom) if symptom else []
    calls = dict(_library_calls(script))
    uses_keras = any(map(_is_keras, calls.values()))
    own = [f.line for f in (symptom.stack if symptom else ()) if f.file == script.path.name]
    if frames and frames[0].function == "__call__":
        # A tf.function or a layer failed, and not a function that is called beside it.
        beside = _nodes_at_the_last(own, script)
        calls = {n: name for n, name in calls.items() if not (n in beside and _is_plain(n, name))}
    if symptom:  # an op of a graph fails where the graph is run, but was made elsewhere
        own += [f.line for f in symptom.made_at if Path(f.file).name == script.path.name]
    near = [calls[node] for node in _nodes_at_the_last(own, script) if node in calls]
    entered = {frame.function for frame in frames[:4]}
    failed_ops = _failed_ops(symptom.message) if symptom else []
    others = [name for name in reversed(calls.values()) if not _is_scenery(name)]
    said = re.findall(r"\w+", (ast.get_docstring(script.names.tree) or "").partition("\n")[0])
    ranked = [
        *(name for name in near if name.rpartition(".")[2] in entered),
        *(name for name in near if name.rpartition(".")[2].replace("_", "") in failed_ops),
        *(name for name in near if not _is_scenery(name)),
        *(near if frames else []),
    ]
    if is_whole:
        ranked += [*sorted(others, key=lambda name: name.rpartition(".")[2] not in said), *near]
    elif not frames:
        ranked = []
    is_a_crash = symptom is not None and symptom.kind == "signal"
    in_keras = _keras_raised(frames, symptom) if frames and symptom else uses_keras
    return Culprit(
        call=next(iter(ranked), ""),
        context=_context([statement for line in own for statement in script.statements_at(line)]),
        raiser=frames[-1] if frames else None,
        uses_keras=uses_keras or any(_is_keras(frame.file) for frame in frames),
        is_in_keras=in_keras and not is_a_crash,  # Keras has no native code
    )


def _failed_ops(message: str) -> list[str]:
    """Read the last word of each node's name: {{node dense/MatMul_1}} gives matmul."""
    nodes = re.findall(r"\{\{node ([^\s{}]+)\}\}", message.lower())
    return [re.split("[^a-z]", node.rstrip("_0123456789"))[-1] for node in nodes]


def _nodes_at_the_last(lines: list[int], script: Source) -> list[ast.AST]:
    innermost = script.statements_at(lines[-1])[-1:] if lines else []
    return [node for statement in innermost for node in own_nodes(statement)]


def _frames_below_the_script(symptom: Symptom) -> list[CallFrame]:
    """List the frames of TensorFlow and Keras below the user's last, from the outermost inwards."""
    frames: list[CallFrame] = []
    for call in symptom.calls:
        if call.is_users and call.file == symptom.file:
            frames = []
        elif _LIBRARY.fullmatch(call.package) and not _BYSTANDERS.search(call.file):
            frames.append(call)
    return frames


def _keras_raised(frames: list[CallFrame], symptom: Symptom) -> bool:
    """Say whether Keras is at fault, and not TensorFlow below it.

    If TensorFlow refuses what a layer or an op of Keras hands it, the caller is at fault.
    """
    callers = [frame.file for frame in frames if _is_keras(frame.file)]
    if not callers or _is_keras(frames[-1].file):
        return bool(callers)
    return symptom.name in _REFUSALS and not callers[-1].endswith("/trainer.py")


def _is_keras(name: str) -> bool:
    return bool(re.match(r"(tf\.)?keras[./]", name))


def _is_plain(node: ast.AST, name: str) -> bool:
    """Say whether it is the call of a function, and not of a class or an object."""
    return isinstance(node, ast.Call) and name.rpartition(".")[2][:1].islower()


def _is_scenery(name: str) -> bool:
    parts = name.split(".")
    return any(_SCENERY.fullmatch(".".join(parts[-count:])) for count in (1, 2))


def _library_calls(script: Source) -> Iterator[tuple[ast.AST, str]]:
    """Give what it calls of TensorFlow and Keras, or hands on, in the order of their ends."""
    found: list[tuple[ast.expr, str]] = []
    for node in script.nodes:
        if isinstance(node, ast.Call):
            found.append((node, _full_name(script, node.func)))
        elif isinstance(node, ast.Attribute) and _is_handed_on(script, node):
            found.append((node, _full_name(script, node)))
    for node, name in sorted(found, key=lambda call: (call[0].end_lineno, call[0].end_col_offset)):
        if re.match(r"(tensorflow|keras)\.", name):
            yield node, re.sub(r"^tensorflow", "tf", name)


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


def _context(failing: list[ast.stmt]) -> str:
    """Say if XLA or a tf.function surrounds the failure. Elsewhere, one may be the control."""
    functions = (statement for statement in failing if isinstance(statement, FUNCTIONS))
    around = " ".join(
        ast.unparse(node) for function in functions for node in function.decorator_list
    )
    if "jit_compile=True" in around:
        return "under XLA"
    return "in a tf.function" if re.search(r"\bfunction\b", around) else ""
