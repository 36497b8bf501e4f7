"""Reads the check at which a script stopped itself, to learn what it looked for and did not find.

if not tf.config.list_physical_devices("GPU"):
    sys.exit("no GPU")
"""

import ast
import re
from collections.abc import Callable, Iterator

from tfrepro.model.symptom import Symptom
from tfrepro.source.names import FUNCTIONS, own_nodes
from tfrepro.source.script import Source

_QUERIES = {
    "device": r"(?i)(_devices|DeviceCount)\(.*[gt]pu|gpu_(available|device_name)\(|built_with_cuda",
    "argument": r"\bargv\b",
    "input": r"\bsys\.stdin\b",
    "variable": r"\bos\.(environ\b(?!.*\] *=[^=])|getenv\()",
    "python": r"\bsys\.version_info\b",
    "package": r"^except .*\b(Import|ModuleNotFound)Error|\bfind_spec\((?!.(tensorflow|keras))",
    "program": r"\bshutil\.which\(",
    "file": r"^except .*\bFileNotFoundError|(?<!gfile\.)\b(r?glob|listdir)\((?!./proc)|"
    r"(?m:^(?!not\b).*(?<!gfile)\.(exists|is_?file|is_?dir)\()",
}
_LOOKUPS = (
    r"len|list|sorted|bool|(pathlib\.)?Path|os\.path\.\w+|"
    r".*(_devices|gpu_\w+|parse_args|getenv|environ\.get|stdin\.\w+|glob|listdir|which|find_spec)"
)
_WRITES = (
    r"(?i)(save|write|export|dump|checkpoint|mkdtemp|to_?file|cache|snapshot|profil)[\w.]*\(|"
    r"callbacks|open\(.*['\"][wax]"
)
_ABSENCES = {"IndexError", "KeyError", "StopIteration", "ValueError", "ZeroDivisionError"}


def looked_for(symptom: Symptom, source: Source, log: str) -> Iterator[str]:
    """Name what the script looked for, if it failed over not finding that."""
    bases, text = set(symptom.bases), f"{symptom.name}: {symptom.headline}"
    *_, statement = ast.Pass(), *source.statements_at(symptom.line or 0)
    stops = _returns_behind(statement, symptom, source, log) or [statement]
    conditions = [_condition_at(each, symptom, source) for each in stops]
    if symptom.is_own_check and any(_judges_tensorflow(each, source) for each in conditions):
        return
    checks = [_with_lookups(each, source) for each in conditions]
    # Where it may have stopped in several places, each of them needs a reason.
    found = list(map(_queries_in, checks))
    queried = found[0] if all(found) else []
    if _has_written(symptom, source):  # then the file that is not there may be the bug
        queried = [name for name in queried if name != "file"]
    is_direct = symptom.raised_by_script or re.match(r"(<frozen )?os\b|unittest/", symptom.raiser)
    gives_up = is_direct or bases & {"SystemExit", "JSONDecodeError"}
    if gives_up and (symptom.is_own_check or bases & _ABSENCES):
        yield from queried
    if re.match(r"TypeError: .*(PathLike|int\(\)|float\(\)).* not '?NoneType", text):
        yield from ["argument"] if "parse_args(" in checks[0] else queried
    takes_a_device = "IndexError" in bases and re.search(r"(?i)(gpu|device)\w*\[", checks[0])
    if is_direct and takes_a_device and re.search(_QUERIES["device"], source.text):
        yield "device"


def values_of(node: ast.AST, source: Source) -> Iterator[ast.expr]:
    """Give what was assigned to the variables that the node reads."""
    names = source.names
    for name in own_nodes(node):
        for binder in (
            names.bindings.get(names.variable[name], ()) if name in names.variable else ()
        ):
            if isinstance(assignment := names.parent[binder], ast.Assign):
                yield assignment.value


def _condition_at(statement: ast.stmt, symptom: Symptom, source: Source) -> ast.AST:
    """Find what had to hold for the script to go on, or else give the statement itself."""
    block = source.names.parent.get(statement)
    if isinstance(statement, ast.Raise) or "SystemExit" in symptom.bases:
        if isinstance(block, ast.If):
            return block.test if statement in block.orelse else _negated(block.test)
        if isinstance(block, ast.ExceptHandler) and isinstance(statement, ast.Return):
            return block
    return getattr(statement, "test", statement)


def _with_origins(
    node: ast.AST, source: Source, through: Callable[[ast.expr], bool]
) -> Iterator[ast.AST]:
    """Give the node, and the values that its variables came from, a few assignments back."""
    pending = [node]
    for _ in range(3):
        yield from pending
        pending = [value for each in pending for value in values_of(each, source) if through(value)]


def _queries_in(check: str) -> list[str]:
    return [name for name, query in _QUERIES.items() if re.search(query, check)]


def _with_lookups(condition: ast.AST, source: Source) -> str:
    """Spell it out with the lookups behind it. A result computed on a device is no device."""
    nodes = _with_origins(condition, source, _is_a_lookup)
    return "\n".join(ast.unparse(node).strip().partition("\n")[0] for node in nodes)


def _judges_tensorflow(condition: ast.AST, source: Source) -> bool:
    """Whether it depends on what TensorFlow computed, and so is a test and no guard."""
    nodes = (n for each in _with_origins(condition, source, bool) for n in ast.walk(each))
    return any(
        isinstance(node, ast.Call)
        and source.names.module_of(node) in ("tensorflow", "keras")
        and not re.search(r"(?i)device|gpu|cuda|\.app\.run$", ast.unparse(node.func))
        for node in nodes
    )


def _negated(test: ast.expr) -> ast.expr:
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return operand
        case ast.BoolOp(op=ast.Or(), values=values):
            return ast.BoolOp(ast.And(), list(map(_negated, values)))
    return ast.UnaryOp(ast.Not(), test)


def _is_a_lookup(value: ast.expr) -> bool:
    functions = (ast.unparse(node.func) for node in ast.walk(value) if isinstance(node, ast.Call))
    return all(re.fullmatch(_LOOKUPS, each) for each in functions)


def _returns_behind(
    statement: ast.stmt, symptom: Symptom, source: Source, log: str, depth: int = 3
) -> list[ast.stmt]:
    """For `sys.exit(main())` and `app.run(main)`: the returns that can have given this status.

    A statement under a guard of its own is where the script stopped, and has none behind it.
    """
    guard = _condition_at(statement, symptom, source)
    is_guarded = guard is not statement and _queries_in(_with_lookups(guard, source))
    if "SystemExit" not in symptom.bases or is_guarded or not depth:
        return []
    functions = _functions_named_in(statement, source)
    returns = (n for each in functions for n in ast.walk(each) if isinstance(n, ast.Return))
    origins: list[ast.stmt] = []
    for each in returns:
        was_announced = all(words in log for words in _printed_before(each, source))
        if was_announced and _may_be(each.value, symptom.message):
            passes_on = isinstance(each.value, ast.Call | ast.Name)
            behind = _returns_behind(each, symptom, source, log, depth - 1) if passes_on else []
            origins += behind or [each]
    return origins


def _functions_named_in(statement: ast.stmt, source: Source) -> list[ast.AST]:
    """Find the script's own functions and methods that the statement may call."""
    nodes = [n for each in (statement, *values_of(statement, source)) for n in ast.walk(each)]
    named = {node.id for node in nodes if isinstance(node, ast.Name)}
    named |= {
        node.attr
        for node in nodes
        if isinstance(node, ast.Attribute) and not source.names.module_of(node)
    }
    named |= {"main"} if "app.run()" in ast.unparse(statement) else set()
    return [node for node in source.nodes if isinstance(node, FUNCTIONS) and node.name in named]


def _may_be(value: ast.expr | None, status: str) -> bool:
    match value:
        case ast.Constant():
            return str(value.value) == status
        case ast.IfExp():
            return _may_be(value.body, status) or _may_be(value.orelse, status)
    return value is not None


def _printed_before(statement: ast.stmt, source: Source) -> Iterator[str]:
    """Give the fixed words that its block prints on the way to the statement."""
    block = getattr(source.names.parent[statement], "body", [])
    for earlier in block[: block.index(statement)] if statement in block else ():
        match earlier:
            case ast.Expr(value=ast.Call(func=ast.Name(id="print"), args=[first, *_])):
                parts = first.values if isinstance(first, ast.JoinedStr) else [first]
                yield from (str(each.value) for each in parts if isinstance(each, ast.Constant))


def _has_written(symptom: Symptom, source: Source) -> bool:
    """Whether any code above the failure, or above a call that led to it, writes files."""
    lines = (frame.line for frame in symptom.stack if frame.file == symptom.file)
    return bool(re.search(_WRITES, "\n".join(source.text.split("\n")[: max(lines, default=0)])))
