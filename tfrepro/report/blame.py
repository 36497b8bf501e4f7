"""Refuses to write an issue for TensorFlow about a failure that may well be the script's own."""

import ast
import re

from tfrepro.errors import Inconclusive
from tfrepro.model import Symptom
from tfrepro.model.tracebacks import is_passed_on
from tfrepro.source.flow import Flow
from tfrepro.source.names import own_nodes
from tfrepro.source.script import Source

_LIBRARY = re.compile(r"(.*/)?(tensorflow\w*|keras|tf_keras)/")
_SLIPS = {"LookupError", "AttributeError", "NameError", "ZeroDivisionError", "OSError"}


def require_evidence(symptom: Symptom, source: Source | None) -> None:
    """Raise `Inconclusive` unless TensorFlow is to blame. `source` is the failing statement's."""
    if not _points_at_tensorflow(symptom, source):
        where = f" at {symptom.file}:{symptom.line}" if symptom.line else ""
        raise Inconclusive(
            f"Nothing shows that TensorFlow is to blame for {symptom}{where}: it did not raise "
            "that, and no check of its results failed. Mend the code, or name a release on which "
            "it passes with --good, or say with --expect that this failure is the bug."
        )


def _points_at_tensorflow(symptom: Symptom, source: Source | None) -> bool:
    if symptom.kind != "exception" or "OpError" in symptom.bases:
        return True
    if is_passed_on(symptom.message):  # the wrapper hides its own frames
        quoted = [call for call in symptom.calls if call.is_quoted]
        is_raised_inside = bool(quoted and _LIBRARY.match(quoted[-1].file))
        if is_raised_inside or _SLIPS.isdisjoint(symptom.bases):
            return True
    elif _LIBRARY.match(symptom.raiser):
        return True
    if symptom.is_own_check and not source:
        return True  # as in a doctest
    if not (source and (statements := source.statements_at(symptom.line or 0))):
        return False
    flow = Flow(source)
    if symptom.is_own_check:
        origins = flow.origins_of_stop(statements[-1])
        return origins.is_computed or origins.is_foreign or origins.names_tensorflow
    # Python itself may stumble over what TensorFlow gave: a None for a gradient, or a missing key.
    operands = _operands_at_fault(statements[-1], symptom)
    return any(flow.origins([operand]).is_computed for operand in operands)


def _operands_at_fault(statement: ast.stmt, symptom: Symptom) -> list[ast.AST]:
    nodes = list(own_nodes(statement))
    if "LookupError" in symptom.bases:
        subscripts = [node for node in nodes if isinstance(node, ast.Subscript)]
        named = [node for node in subscripts if ast.unparse(node.slice) == symptom.message]
        return [node.value for node in named or subscripts]
    if "'NoneType' object has no attribute" in symptom.message:
        attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
        return [node.value for node in attributes if f"'{node.attr}'" in symptom.message]
    return [statement] if re.search(r"NoneType|Tensor", symptom.message) else []
