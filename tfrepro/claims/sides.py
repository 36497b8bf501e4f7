"""Finds the values in a script that should agree, such as an eager and a compiled result."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable

from tfrepro.claims.outline import Outline, Shown
from tfrepro.source.names import FUNCTIONS, own_nodes, root_of

_COMPARES = re.compile(r".*\.(?:allclose|isclose|array_equal|equal)")
# The ways of computing a value that reports set against each other.
_WAY = (
    r"eager(?:ly)?|graph|static|symbolic|dynamic|function|func|xla|jit|jitted|compiled?|autograph"
    r"|numpy|np|scipy|torch|pytorch|jax|python|py|reference|ref|expected|actual|got|manual|tf"
    r"|tensorflow|keras|(?:b?float|fp|f|bf|u?int|complex)\d+|half|double|cpu|gpu|tflite|lite"
    r"|loaded|restored|reloaded|numerical|theoretical|analytical"
)
# Values that are told apart by these alone may well be meant to differ.
_CASE = (
    r"with|without|no|non|on|off|before|after|original|orig|forward|fwd|backward|reverse|rev"
    r"|mode|true|false"
)
_FILLERS = {"result", "output", "out", "res", "value", "execution"}


def compared(outline: Outline) -> list[list[ast.expr]]:
    """The groups of values that the script itself sets side by side."""
    on_top = (node for node in outline.nodes if outline.names.scope_of(node) is outline.tree)
    pairs = {
        tuple(map(ast.unparse, pair)): pair
        for pair in filter(None, map(_operands_of, on_top))
        if all(_is_a_result(outline, each) for each in pair)
    }
    return list(pairs.values()) if len(pairs) == 1 else _by_their_labels(outline, _WAY)


def may_be_compared(outline: Outline) -> list[list[ast.expr]]:
    """The two values that it prints, or the one that it prints for two cases."""
    if groups := _by_their_labels(outline, _CASE):
        return groups
    nodes, names = [each.node for each in _printed(outline)], outline.names
    if len(nodes) != 1:
        return [nodes] if len(nodes) == 2 and any(map(outline.uses_the_library, nodes)) else []
    outer = list(names.ancestors(nodes[0]))
    cases = [len(getattr(each.iter, "elts", ())) for each in outer if isinstance(each, ast.For)]
    cases += [len(names.uses[names.variable[f]]) for f in outer if isinstance(f, FUNCTIONS)]
    return [nodes] if cases == [2] else []


def _operands_of(node: ast.AST) -> list[ast.expr]:
    function = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
    match node:
        case ast.Call(args=[one, other, *_]) if _COMPARES.fullmatch(function):
            return [one, other]
        case ast.Call(args=[ast.BinOp(one, ast.Sub(), other)]) if function.endswith("abs"):
            return [one, other]
        case ast.Compare(left=one, ops=[ast.Eq() | ast.NotEq()], comparators=[other]):
            return [one, other]
    return []


def _is_a_result(outline: Outline, node: ast.expr) -> bool:
    is_a_name = isinstance(root_of(node), ast.Name) and not outline.is_an_input(node)
    return is_a_name and not re.search(r"__name__|\blen\(", ast.unparse(node))


def _by_their_labels(outline: Outline, telling: str) -> list[list[ast.expr]]:
    """Group values whose labels differ only in words such as "eager", one of them `telling`."""
    groups: dict[frozenset[str], dict[tuple[str, ...], ast.expr]] = defaultdict(dict)
    for each in _printed(outline):
        name = each.label if re.search(r"[A-Za-z]", each.label) else _name_in(each.node)
        words = re.findall(r"[a-z]+\d*", name.lower())
        if side := tuple(word for word in words if re.fullmatch(f"{_WAY}|{_CASE}", word)):
            groups[frozenset(words) - {*side, *_FILLERS}].setdefault(side, each.node)
    sides = (
        list(group.values())
        for group in groups.values()
        if any(re.fullmatch(telling, word) for word in _unshared(group))
    )
    return [each for each in sides if len(each) > 1 and any(map(outline.uses_the_library, each))]


def _unshared(labels: Iterable[tuple[str, ...]]) -> set[str]:
    words = list(map(set, labels))
    return set.union(*words) - set.intersection(*words)


def _printed(outline: Outline) -> list[Shown]:
    """What it prints, apart from inputs, errors and the names of cases."""
    return [
        each
        for call in outline.prints
        if not outline.is_in_a_handler(call)
        for each in outline.shown_by(call)
        if not outline.is_an_input(each.node) and not _names_a_case(outline, each.node)
    ]


def _names_a_case(outline: Outline, node: ast.expr) -> bool:
    """Whether it is just a loop's variable, or a function's argument."""
    is_plain = not any(isinstance(each, ast.Call) for each in ast.walk(node))
    return is_plain and outline.names.variable.get(root_of(node)) in outline.arguments_and_counters


def _name_in(node: ast.expr) -> str:
    """The words of `eager_out.numpy()` or `run_xla(x)` that tell it from its like."""
    root = root_of(node)
    if isinstance(node, ast.Call) and ast.unparse(root) in ("float", "int", "repr") and node.args:
        return _name_in(node.args[0])
    attributes = [each.attr for each in own_nodes(node) if isinstance(each, ast.Attribute)]
    return " ".join([ast.unparse(root), *(each for each in attributes if each != "numpy")])
