"""Writes a failing test of a case as one script that needs neither pytest nor tfrepro."""

import ast
import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tfrepro.measure.expect import ALLOWED_GROWTH
from tfrepro.plugin.failing_call import FailingCall
from tfrepro.source import notebook
from tfrepro.source.names import Names
from tfrepro.source.rewriting import as_utf8, expression, formatted, removal, rewritten
from tfrepro.source.script import Source

_METERS = {
    "descriptors": "descriptor_count",
    "device_memory": "device_bytes",
    "graph_nodes": "graph_node_count",
    "objects": "object_count",
    "result": "step_result",
    "rss": "resident_bytes",
    "threads": "thread_count",
    "traces": "trace_count",
}
_MAIN = "__name__ == '__main__'"


def scripts_for(repro: Source, failing: FailingCall) -> Iterator[bytes]:
    """Offer scripts, the plainest first. Only a run tells whether one still shows the bug."""
    if failing.call or failing.assertion:
        yield _assemble(repro, [], failing.call or _assertion(failing))
    if failing.arguments is not None and not failing.assertion:
        arguments = ", ".join(f"{name}={value}" for name, value in failing.arguments.items())
        yield _assemble(repro, _translated(failing, repro), f"{failing.test}({arguments})")


def _assertion(failing: FailingCall) -> str:
    settings, name = dict(failing.settings), failing.assertion
    first = [settings.pop("subject", None) or settings.pop("workload")]
    settings.pop("agree", None)
    if name == "repeatable":
        first = [f"lambda: {first[0]}"]
    elif name == "steady" and (quantity := ast.literal_eval(settings.pop("quantity"))) != "time":
        first.append(_METERS[quantity])
        del settings["factor"]
        if settings["per_step"] == "None":
            settings["per_step"] = repr(ALLOWED_GROWTH[quantity])
    elif name == "steady":
        name = "steady_time"
        del settings["per_step"]
    return f"assert_{name}({', '.join([*first, *map('='.join, settings.items())])})"


def _translated(failing: FailingCall, repro: Source) -> list[ast.stmt]:
    """The test's file, calling repro.py's functions directly."""
    tree = Source(Path(failing.file)).require_python()
    names, taken = Names(tree), {name for _, name in repro.names.bindings}
    changes: dict[ast.AST, Any] = {}
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(value=ast.Name(id="pytest"), attr="approx"):
                changes[node] = expression("approx")
            case ast.Attribute(value=value, attr=name) if _is_the_fixture(value):
                changes[node] = expression(name)
            case ast.Call(args=args):
                changes |= removal(*filter(_is_the_fixture, args))
            case ast.arg(arg="repro"):
                changes[node] = []
            case ast.FunctionDef(name=failing.test, decorator_list=decorators):
                changes |= removal(*decorators)
    for variable, binders in names.bindings.items():
        scope, name = variable
        if scope is tree and name in taken and not isinstance(binders[0], ast.alias):
            for node in (*binders, *names.uses[variable]):
                setattr(node, "id" if isinstance(node, ast.Name) else "name", f"{name}_of_test")
    return list(rewritten(tree, changes).body)


def _is_the_fixture(node: ast.expr) -> bool:
    match node:
        case ast.Call(func=ast.Attribute(value=value, attr="using")):
            return _is_the_fixture(value)
    return isinstance(node, ast.Name) and node.id == "repro"


def _assemble(repro: Source, test: list[ast.stmt], main: str) -> bytes:
    """Join what `main` needs of repro.py, the test's file and the stand-ins."""
    own = [each for each in repro.require_python().body if not _is_main(each)]
    added = [*_stand_ins(), *test]
    # repro.py's statements that define nothing are there for their effect.
    effects = [each for each in own if not _names_bound_by(each)]
    needed = _needed([*effects, *ast.parse(main).body], [*added, *own])
    lines = repro.text.split("\n")
    starts = [0, *(each.end_lineno or 0 for each in own)]  # so each keeps the comments above it
    written = {
        each: "\n".join(lines[start:end])
        for each, (start, end) in zip(own, itertools.pairwise(starts), strict=True)
    }
    kept = [each for each in own if each in needed or "import tensorflow" in ast.unparse(each)]
    extras = [each for each in added if each in needed]
    imports = [ast.unparse(each) for each in extras if _is_import(each)]
    # Beside the first import, since only TensorFlow's own may have to come after something.
    at = next((index for index, each in enumerate(kept) if _is_import(each)), 0)
    parts = [written[each] for each in kept]
    parts[at:at] = ["", *imports] if imports else []
    parts += [ast.unparse(each) for each in extras if not _is_import(each)]
    text = "\n".join([*parts, f'if __name__ == "__main__":\n    {main}\n'])
    return formatted(text.encode(), sort_imports=True)


def _needed(roots: list[ast.stmt], statements: list[ast.stmt]) -> set[ast.stmt]:
    """Find the statements that the roots need. Of two that bind a name, the later counts."""
    binders: dict[str, list[ast.stmt]] = {}
    for statement in statements:
        for name in _names_bound_by(statement):
            is_repeated = _is_import(statement) or isinstance(statement, ast.FunctionDef)
            binders[name] = [*([] if is_repeated else binders.get(name, [])), statement]
    needed: set[ast.stmt] = set()
    pending = list(roots)
    while pending:
        if (statement := pending.pop()) not in needed:
            needed.add(statement)
            module = ast.Module([statement], [])
            used = [name for scope, name in Names(module).uses if scope is module]
            pending += [binder for name in used for binder in binders.get(name, [])]
    return needed


def _names_bound_by(statement: ast.stmt) -> set[str]:
    return Names(ast.Module([statement], [])).defined


def _is_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import | ast.ImportFrom)


def _is_main(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == _MAIN


def _stand_ins() -> list[ast.stmt]:
    """Read the plain assertions without their annotations, which would only need more imports."""
    tree = Source(Path(__file__).with_name("assertions.py")).require_python()
    notes = (getattr(n, "annotation", None) or getattr(n, "returns", None) for n in ast.walk(tree))
    return list(rewritten(tree, dict.fromkeys(filter(None, notes))).body)


def running_its_tests(script: Source) -> bytes:
    """A file for pytest, made to fail under plain Python too."""
    if not script.needs_pytest or "pytest.main" in script.text:
        return script.content
    main = "import pytest\n\n    raise SystemExit(pytest.main([__file__]))"
    return as_utf8(f'{script.text}\n\nif __name__ == "__main__":\n    {main}\n')


def with_variables(script: Source, variables: Mapping[str, str]) -> bytes:
    """The script, setting these variables itself before it does anything else."""
    due = {k: v for k, v in variables.items() if script.early_variables.get(k) != v}
    if not due:
        return script.content
    return _starting_with(
        script, "import os", *(f"os.environ[{k!r}] = {v!r}" for k, v in due.items())
    )


def with_display(script: Source) -> Source:
    """Code that was taken from a notebook may count on Jupyter's `display`."""
    if "display" not in script.names.undefined:
        return script
    return Source(script.path, _starting_with(script, notebook.DISPLAY))


def _starting_with(script: Source, *statements: str) -> bytes:
    leading = itertools.takewhile(_must_come_first, script.require_python().body)
    at = max((each.end_lineno or 0 for each in leading), default=0)
    lines = script.text.split("\n")
    lines[at:at] = statements
    return formatted(as_utf8("\n".join(lines)))


def _must_come_first(statement: ast.stmt) -> bool:
    is_a_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_a_docstring or getattr(statement, "module", None) == "__future__"
