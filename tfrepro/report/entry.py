"""Tells from a traceback which part of a statement had entered the library.

A traceback names a line, and a line may hold several calls, of which the outer ones never start if
an inner one fails. The first frame below the user's says what was entered: a function or a property
by its name, and a class or an object by its file.
"""

import ast
import builtins
import re
from collections.abc import Sequence
from pathlib import PurePath

from tfrepro.model.symptom import CallFrame, Symptom
from tfrepro.report.library_calls import is_scenery, library_name
from tfrepro.source.script import Source

# Every kernel's failure comes out of one of these.
RELAYS = ("quick_execute", "raise_from_not_ok_status", "_do_call", "_call_tf_sessionrun")
_DECORATORS = re.compile(
    r"/util/(dispatch|deprecation|tf_export|tf_should_use|module_wrapper)\.py|/weak_tensor_ops\.py"
)
_OPERATORS = re.compile(r"__\w+__|(r_)?binary_op_wrapper|_slice_helper\w*|_run_op|tensor_\w*equals")
_CONSTRUCTORS = ("__init__", "__new__")


def entry_of(frames: Sequence[CallFrame], symptom: Symptom) -> CallFrame | None:
    """Give the first of the library's frames below the user's, unless that one is hidden."""
    entry = next((frame for frame in frames if not _DECORATORS.search(frame.file)), None)
    if entry is None or entry.function in RELAYS:
        return None
    # TensorFlow's and Keras's filters raise again with only the innermost of their frames.
    above = symptom.calls[symptom.calls.index(entry) - 1]
    is_filtered = "with_traceback(filtered_tb)" in symptom.traceback
    return None if is_filtered and (entry.is_quoted or "traceback_utils" in above.file) else entry


def entered_call(
    script: Source, nodes: Sequence[ast.AST], frames: Sequence[CallFrame], symptom: Symptom
) -> str:
    """Name what was entered, among a statement's nodes. It is empty if that cannot be told."""
    calls = [node for node in nodes if isinstance(node, ast.Call) and _may_enter(script, node)]
    entry = entry_of(frames, symptom)
    if entry is None:
        return _only_candidate(script, nodes, calls, symptom)
    if entry.function in (*_CONSTRUCTORS, "__call__"):
        return _class_or_object(script, calls, entry, frames, symptom.message)
    if not _OPERATORS.fullmatch(entry.function):
        if node := _by_name(script, nodes, calls, entry.function):
            return library_name(script, node) or _last_word(node)
        if entry.function.isidentifier() and not entry.function.startswith("_"):
            return entry.function
    ops = (frame.function for frame in frames if PurePath(frame.file).name.startswith("gen_"))
    return next(ops, "")


def _only_candidate(
    script: Source, nodes: Sequence[ast.AST], calls: Sequence[ast.Call], symptom: Symptom
) -> str:
    """Without the first frame, name a call only if nothing else on the line can have failed."""
    names = {library_name(script, call) for call in calls}
    filters = [frame for frame in symptom.calls if "traceback_utils" in frame.file]
    if filters and "keras" in filters[0].package:  # no op or operator leads there
        names = {name for name in names if "keras" in name or not name}
    elif any(isinstance(node, ast.BinOp | ast.Subscript) for node in nodes):
        return ""
    return names.pop() if len(names) == 1 else ""


def _by_name(
    script: Source, nodes: Sequence[ast.AST], calls: Sequence[ast.Call], function: str
) -> ast.AST | None:
    """Find a function or a property. It may be exported under a part of its name, or another."""
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    for node in (*calls, *attributes):
        if _squashed(_last_word(node)) == _squashed(function):
            return node
    words = set(function.split("_"))
    partly = [call for call in calls if words.issuperset(_last_word(call).split("_"))]
    if partly:  # as gather is of gather_v2
        return max(partly, key=lambda call: len(_last_word(call)))
    others = [call for call in calls if not is_scenery(library_name(script, call))]
    return others[0] if len(others) == 1 else None


def _class_or_object(
    script: Source,
    calls: Sequence[ast.Call],
    entry: CallFrame,
    frames: Sequence[CallFrame],
    message: str,
) -> str:
    """Name the class that was being made, or whose object was called."""
    made = [call for call in calls if _last_word(call)[:1].isupper()]
    called = [call for call in calls if _is_of_an_object(script, call) and call not in made]
    # Making a tf.Variable is a call of its metaclass.
    is_making = entry.function in _CONSTRUCTORS or entry.file.endswith("/variables.py")
    names = {library_name(script, call) for call in (made if is_making else called)}
    if len(names) > 1:
        clues = {_squashed(PurePath(frame.file).stem) for frame in frames}
        clues.update(re.findall(r"[a-z0-9]+", message.lower()))
        names = {name for name in names if _squashed(name.rpartition(".")[2]) in clues}
    return names.pop() if len(names) == 1 else ""


def _is_of_an_object(script: Source, call: ast.Call) -> bool:
    """Say whether it may call an object, and not a method or a function of a module."""
    if isinstance(call.func, ast.Attribute):
        return not library_name(script, call)
    return isinstance(call.func, ast.Call) or not script.names.module_of(call)


def _may_enter(script: Source, call: ast.Call) -> bool:
    is_builtin = isinstance(call.func, ast.Name) and hasattr(builtins, call.func.id)
    return not is_builtin and script.names.module_of(call) != "numpy"


def _last_word(node: ast.AST) -> str:
    named = node.func if isinstance(node, ast.Call) else node
    return getattr(named, "attr", "") or getattr(named, "id", "")


def _squashed(name: str) -> str:
    return name.replace("_", "").lower()
