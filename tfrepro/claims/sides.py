"""Finds the values in a script that should agree, such as an eager and a compiled result."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from tfrepro.claims.outline import Outline, PrintedValue, has_a_call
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
    """Find the groups of values that the script itself sets side by side."""
    pairs = {}
    for node in outline.nodes:
        if outline.names.scope_of(node) is not outline.tree:
            continue
        pair = _operands_of(node)
        if pair and all(_is_a_result(outline, operand) for operand in pair):
            pairs[tuple(map(ast.unparse, pair))] = pair
    return list(pairs.values()) if len(pairs) == 1 else _by_their_labels(outline, _WAY)


def may_be_compared(outline: Outline) -> list[list[ast.expr]]:
    """Find the two values that the script prints, or the one that it prints for two cases."""
    if groups := _by_their_labels(outline, _CASE):
        return groups
    nodes = [value.node for value in _printed(outline)]
    if len(nodes) == 2 and any(map(outline.uses_the_library, nodes)):
        return [nodes]
    if len(nodes) == 1 and _repetitions_of(outline, nodes[0]) == [2]:
        return [nodes]
    return []


def _repetitions_of(outline: Outline, node: ast.expr) -> list[int]:
    """Count the items of each loop around a node, and the uses of each function around it."""
    names, counts = outline.names, []
    for outer in names.ancestors(node):
        if isinstance(outer, ast.For):
            counts.append(len(getattr(outer.iter, "elts", ())))
        elif isinstance(outer, FUNCTIONS):
            counts.append(len(names.uses[names.variable[outer]]))
    return counts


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
    for value in _printed(outline):
        name = value.label if re.search(r"[A-Za-z]", value.label) else _name_in(value.node)
        words = re.findall(r"[a-z]+\d*", name.lower())
        if side := tuple(word for word in words if re.fullmatch(f"{_WAY}|{_CASE}", word)):
            groups[frozenset(words) - {*side, *_FILLERS}].setdefault(side, value.node)
    found = []
    for group in groups.values():
        sides = list(group.values())
        is_told_apart = any(re.fullmatch(telling, word) for word in _unshared(group))
        if is_told_apart and len(sides) > 1 and any(map(outline.uses_the_library, sides)):
            found.append(sides)
    return found


def _unshared(labels: Iterable[tuple[str, ...]]) -> set[str]:
    words = list(map(set, labels))
    return set.union(*words) - set.intersection(*words)


def _printed(outline: Outline) -> Iterator[PrintedValue]:
    """Give what the script prints, apart from inputs, errors and the names of cases."""
    for call in outline.prints:
        if outline.is_in_a_handler(call):
            continue
        for value in outline.shown_by(call):
            if not (outline.is_an_input(value.node) or _names_a_case(outline, value.node)):
                yield value


def _names_a_case(outline: Outline, node: ast.expr) -> bool:
    """Say whether a value is just a loop's variable, or a function's argument."""
    is_plain = not has_a_call(node)
    return is_plain and outline.names.variable.get(root_of(node)) in outline.arguments_and_counters


def _name_in(node: ast.expr) -> str:
    """Give the words of `eager_out.numpy()` or `run_xla(x)` that tell it from its like."""
    root = root_of(node)
    if isinstance(node, ast.Call) and ast.unparse(root) in ("float", "int", "repr") and node.args:
        return _name_in(node.args[0])
    attributes = [part.attr for part in own_nodes(node) if isinstance(part, ast.Attribute)]
    return " ".join([ast.unparse(root), *(name for name in attributes if name != "numpy")])
