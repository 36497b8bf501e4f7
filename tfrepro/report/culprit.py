"""Which call of a script fails, and in whose code."""

import ast
import re
from collections.abc import Set
from dataclasses import dataclass
from pathlib import Path

from tfrepro.model import Symptom
from tfrepro.model.symptom import CallFrame
from tfrepro.model.tracebacks import is_passed_on
from tfrepro.report.entry import entered_call, entry_of
from tfrepro.report.library_calls import is_scenery, library_calls
from tfrepro.report.reached import reached_nodes
from tfrepro.source.names import FUNCTIONS, own_nodes
from tfrepro.source.script import Source

_LIBRARY = re.compile(r"(tensorflow|keras|tf_keras)\w*")
# These pass a failure on, or are the script's means to raise one.
_BYSTANDERS = re.compile(r"traceback_utils|/autograph/|/test_util\.py|/platform/\w*test\.py")
_REFUSALS = {"ValueError", "TypeError", "InvalidArgumentError"}
_RUNS_A_FUNCTION = re.compile(r"/eager/.*function\.py")


@dataclass(frozen=True)
class Culprit:
    """The call that a failure is blamed on, and whose code it is."""

    call: str  # such as tf.GradientTape.gradient, or empty
    context: str  # such as "in a tf.function", or empty
    raiser: CallFrame | None  # None for the script's own check, and for a cost or an output
    uses_keras: bool
    is_in_keras: bool


def find_culprit(script: Source, symptom: Symptom | None, *, is_whole: bool = True) -> Culprit:
    """Name the call that raised, or for a wrong result the likeliest of those that ran.

    In one module of many, a call is named only if it raised: the rest may be unrelated.
    """
    frames = _frames_below_the_script(symptom) if symptom else []
    uses_keras = any(map(_is_keras, library_calls(script).values()))
    stack = [f.line for f in (symptom.stack if symptom else ()) if f.file == script.path.name]
    # An op of a graph fails where the graph is run, but was made elsewhere.
    making = symptom.made_at if symptom else ()
    made_at = [f.line for f in making if Path(f.file).name == script.path.name]

    entry = entry_of(frames, symptom) if symptom else None
    call = ""
    if symptom and made_at:
        call = _maker_among(script, set(_nodes_at_the_last(made_at, script)), symptom)
    elif symptom and entry and _RUNS_A_FUNCTION.search(entry.file):
        # A tf.function failed. What is called beside it made its arguments, or never started.
        beside = [node for node in _nodes_at_the_last(stack, script) if isinstance(node, ast.Call)]
        traced = reached_nodes(script, stack).difference(beside)
        call = _likeliest(script, traced, symptom) if is_whole else ""
    elif symptom and (frames or _is_from_the_library(symptom)):
        nodes = _nodes_at_the_last(stack, script)
        call = entered_call(script, nodes, frames, symptom)
        call = call or _maker_of_the_failed_op(script, set(nodes), symptom)
    elif is_whole and (symptom is None or symptom.is_own_check or symptom.kind == "bound"):
        compared = set(_nodes_at_the_last(stack, script))
        call = _likeliest(script, reached_nodes(script, stack), symptom, first=compared)

    is_a_crash = symptom is not None and symptom.kind == "signal"
    in_keras = _keras_raised(frames, symptom) if frames and symptom else uses_keras
    around = [statement for line in (*stack, *made_at) for statement in script.statements_at(line)]
    return Culprit(
        call=call,
        context=_context(around),
        raiser=frames[-1] if frames else None,
        uses_keras=uses_keras or any(_is_keras(frame.file) for frame in frames),
        is_in_keras=in_keras and not is_a_crash,  # Keras has no native code
    )


def _is_from_the_library(symptom: Symptom) -> bool:
    """Say whether a failure without the library's frames has still come from inside it."""
    is_native = symptom.kind == "signal" or symptom.hit_a_limit or "OpError" in symptom.bases
    return is_native or (is_passed_on(symptom.message) and not symptom.is_own_check)


def _likeliest(
    script: Source, ran: Set[ast.AST], symptom: Symptom | None, first: Set[ast.AST] = frozenset()
) -> str:
    """Choose among calls that ran: the last that does some work, unless another is pointed at."""
    if symptom and (maker := _maker_of_the_failed_op(script, ran, symptom)):
        return maker
    calls = {node: name for node, name in library_calls(script).items() if node in ran}
    near = [name for node, name in calls.items() if node in first]
    working = [name for name in reversed(calls.values()) if not is_scenery(name)]
    said = re.findall(r"\w+", (ast.get_docstring(script.names.tree) or "").partition("\n")[0])
    ranked = [
        *(name for name in near if not is_scenery(name)),
        *sorted(working, key=lambda name: name.rpartition(".")[2] not in said),
        *near,
    ]
    return next(iter(ranked), "")


def _maker_among(script: Source, nodes: Set[ast.AST], symptom: Symptom) -> str:
    """Name the call that made the failed op, among those of the statement that is known to."""
    names = {name for node, name in library_calls(script).items() if node in nodes}
    working = {name for name in names if not is_scenery(name)} or names
    if len(working) == 1:
        return working.pop()
    return _maker_of_the_failed_op(script, nodes, symptom)


def _maker_of_the_failed_op(script: Source, nodes: Set[ast.AST], symptom: Symptom) -> str:
    """Find the call that is named as the op is: matmul for {{node dense/MatMul_1}}."""
    spelled = re.findall(r"(?:\{\{node |\[op:)([^\s{}\]]+)", symptom.message.lower())
    ops = [re.split("[^a-z]", re.sub(r"(v\d)?[_\d]*$", "", op))[-1] for op in spelled]
    names = (name for node, name in library_calls(script).items() if node in nodes)
    return next((name for name in names if name.rpartition(".")[2].replace("_", "") in ops), "")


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


def _context(failing: list[ast.stmt]) -> str:
    """Say if XLA or a tf.function surrounds the failure. Elsewhere, one may be the control."""
    functions = (statement for statement in failing if isinstance(statement, FUNCTIONS))
    around = " ".join(
        ast.unparse(node) for function in functions for node in function.decorator_list
    )
    if "jit_compile=True" in around:
        return "under XLA"
    return "in a tf.function" if re.search(r"\bfunction\b", around) else ""
