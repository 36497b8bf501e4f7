"""The pass that replaces a computed tensor by its value. It runs the script to learn them."""

import ast
import contextlib
import functools
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tfrepro.shrinking.draft import Draft, Edit, is_literal
from tfrepro.source.literals import literal
from tfrepro.source.names import own_nodes, statements_in
from tfrepro.source.parsing import syntax_tree
from tfrepro.source.rewriting import expression, rewritten

_PROBE = Path(__file__).with_name("value_probe.py")
_LONGEST_VALUE = 240  # characters


def replace_by_values(output_of: Callable[[bytes], str]) -> Callable[[Draft], Iterator[Edit]]:
    """`output_of` runs a script, and gives what it printed."""
    remembered = functools.cache(output_of)

    def values(draft: Draft) -> Iterator[Edit]:
        calls = _watchable(draft)
        printed = remembered(_watching(draft, calls)) if calls else ""
        for line in reversed(re.findall(r"(?m)^tfrepro-value (.*)", printed)):  # late ones first
            with contextlib.suppress(ValueError, LookupError, TypeError):
                key, seen = json.loads(line)
                for text in _spellings(draft, seen):
                    if len(text) <= _LONGEST_VALUE:
                        yield Edit({calls[key]: expression(text)})

    return values


def _watchable(draft: Draft) -> list[ast.Call]:
    """List the calls to watch. In a decorated function, AutoGraph would convert the probe."""
    names = draft.names
    return [
        node
        for statement in statements_in(draft.tree)
        if not any(
            getattr(e, "decorator_list", None) for e in (statement, *names.ancestors(statement))
        )
        for node in own_nodes(statement)
        if isinstance(node, ast.Call)
        and not is_literal(node)
        and not isinstance(names.parent[node], ast.Expr | ast.Assert)
    ]


def _watching(draft: Draft, calls: list[ast.Call]) -> bytes:
    watched = {
        call: ast.Call(expression("_tfrepro_watch"), [expression(str(key)), call], [])
        for key, call in enumerate(calls)
    }
    tree = rewritten(draft.tree, watched)
    # After the imports, so that the script can still be forked.
    has_call = (
        any(isinstance(node, ast.Call) for node in ast.walk(statement)) for statement in tree.body
    )
    start = next(index for index, found in enumerate(has_call) if found)
    tree.body[start:start] = syntax_tree(_PROBE.read_text()).body
    return ast.unparse(tree).encode()


def _spellings(draft: Draft, seen: dict[str, Any]) -> Iterator[str]:
    if seen["kind"] == "number":
        yield literal(seen["items"])
        return
    tensorflows = ("tensorflow", "tensorflow.compat.v1", "tensorflow.compat.v2")
    is_tensor = seen["kind"] == "tensor"
    if not (module := draft.names.alias_of(*tensorflows if is_tensor else ["numpy"])):
        return
    usual = "float32" if is_tensor else "float64"
    dtype = "" if seen["dtype"] == usual else f", {str(seen['dtype'])!r}"
    if "items" in seen and not seen["shape"]:
        yield literal(seen["items"])
    yield f"{module}.ones({literal(seen['shape'])}{dtype})"
    if "items" in seen:
        yield f"{module}.{'constant' if is_tensor else 'array'}({literal(seen['items'])}{dtype})"
