"""Writes a failing test of a case as one script that needs neither pytest nor tfrepro."""

import ast
import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tfrepro.measure.expect import ALLOWED_GROWTH
from tfrepro.source import notebook
from tfrepro.source.copying import (
    as_written,
    copy_checks,
    is_import,
    name_in_copy,
    names_bound_by,
    names_taken_by,
    needed_by,
)
from tfrepro.source.names import Names
from tfrepro.source.parsing import expression_tree, syntax_tree
from tfrepro.source.rewriting import as_utf8, expression, formatted, removal, rewritten
from tfrepro.source.script import Source

if TYPE_CHECKING:  # it imports pytest and NumPy, which only a case needs
    from tfrepro.plugin.failing_call import FailingCall

_METERS = {
    "descriptors": "descriptor_count",
    "device_memory": "device_bytes",
    "graph_nodes": "graph_node_count",
    "objects": "object_count",
    "rss": "resident_bytes",
    "threads": "thread_count",
    "traces": "trace_count",
}
_MAIN = "__name__ == '__main__'"


def scripts_for(repro: Source, failing: "FailingCall") -> Iterator[bytes]:
    """Offer scripts, the plainest first. Only a run tells whether one still shows the bug."""
    if failing.call or failing.assertion:
        yield _assemble(repro, [], failing.call or _assertion(failing, repro))
    if failing.arguments is not None and not failing.assertion:
        arguments = ", ".join(f"{name}={value}" for name, value in failing.arguments.items())
        yield _assemble(repro, _translated(failing, repro), f"{failing.test}({arguments})")


def _assertion(failing: "FailingCall", repro: Source) -> str:
    """Write the call of the plain stand-in for the assertion that failed."""
    taken = names_taken_by(repro.require_python())
    settings, name = dict(failing.settings), failing.assertion
    arguments = [settings.pop("subject", None) or settings.pop("workload")]
    settings.pop("agree", None)
    if name == "repeatable":
        arguments = [f"lambda: {arguments[0]}"]
    elif name == "steady":
        quantity = ast.literal_eval(expression_tree(settings.pop("quantity")))
        if quantity == "time":
            name = "steady_time"
            del settings["per_step"]
        else:
            meter = "None" if quantity == "result" else name_in_copy(_METERS[quantity], taken)
            arguments.append(meter)
            del settings["factor"]
            if settings["per_step"] == "None":
                settings["per_step"] = repr(ALLOWED_GROWTH[quantity])
    arguments += [f"{keyword}={value}" for keyword, value in settings.items()]
    return f"{name_in_copy(f'assert_{name}', taken)}({', '.join(arguments)})"


def _translated(failing: "FailingCall", repro: Source) -> list[ast.stmt]:
    """Rewrite the test's file to call repro.py's functions directly."""
    tree = Source(Path(failing.file)).require_python()
    names = Names(tree)
    taken = {name for _, name in repro.names.bindings}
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
    own = [statement for statement in repro.require_python().body if not _is_main(statement)]
    # repro.py's statements that define nothing are there for their effect.
    effects = [statement for statement in own if not names_bound_by(statement)]
    needed = needed_by([*effects, *syntax_tree(main).body], [*test, *own])
    kept = [node for node in own if node in needed or "import tensorflow" in ast.unparse(node)]
    of_the_test = [statement for statement in test if statement in needed]
    imports = [ast.unparse(node) for node in of_the_test if is_import(node)]
    definitions = [ast.unparse(node) for node in of_the_test if not is_import(node)]
    taken = names_taken_by(ast.Module([*own, *of_the_test], []))
    checks = copy_checks("\n".join([*definitions, main]), taken)

    written = as_written(repro.text, own)
    parts = [written[statement] for statement in kept]
    imports += [line for line in checks.imports if line not in map(ast.unparse, kept)]
    if imports:
        # Beside the first import, since only TensorFlow's own may have to come after something.
        first = next((index for index, node in enumerate(kept) if is_import(node)), 0)
        parts[first:first] = ["", *imports]
    parts += [*checks.definitions, *definitions, f'if __name__ == "__main__":\n    {main}\n']
    return formatted("\n".join(parts).encode(), sort_imports=True)


def _is_main(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == _MAIN


def running_its_tests(script: Source) -> bytes:
    """Make a file for pytest fail under plain Python too."""
    if not script.needs_pytest or "pytest.main" in script.text:
        return script.content
    main = "import pytest\n\n    raise SystemExit(pytest.main([__file__]))"
    return as_utf8(f'{script.text}\n\nif __name__ == "__main__":\n    {main}\n')


def with_variables(script: Source, variables: Mapping[str, str]) -> bytes:
    """Make the script set these variables itself, before it does anything else."""
    assignments = []
    for name, value in variables.items():
        if script.early_variables.get(name) != value:
            assignments.append(f"os.environ[{name!r}] = {value!r}")
    if not assignments:
        return script.content
    return _starting_with(script, "import os", *assignments)


def with_display(script: Source) -> Source:
    """Define Jupyter's `display`, if code that was taken from a notebook counts on it."""
    if "display" not in script.names.undefined:
        return script
    return Source(script.path, _starting_with(script, notebook.DISPLAY))


def _starting_with(script: Source, *statements: str) -> bytes:
    leading = itertools.takewhile(_must_come_first, script.require_python().body)
    at = max((statement.end_lineno or 0 for statement in leading), default=0)
    lines = script.text.split("\n")
    lines[at:at] = statements
    return formatted(as_utf8("\n".join(lines)))


def _must_come_first(statement: ast.stmt) -> bool:
    is_a_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_a_docstring or getattr(statement, "module", None) == "__future__"
