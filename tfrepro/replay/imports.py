"""Turns each `_library(module, name)` into a name, and writes the imports that this takes."""

import ast
import re
from collections.abc import Mapping
from typing import Any

from tfrepro.model.secrets import is_secret
from tfrepro.replay.code import is_a_call_of, transformed
from tfrepro.source.parsing import expression_tree, syntax_tree

_ALIASES = {"tensorflow": "tf", "numpy": "np"}
# These are there to be imported, but need not be attributes of their package.
_IS_PRIVATE = re.compile(r"^tensorflow\.(python|core|tools|lite\.python)\b|\.(src|_\w+)\b")
_PUBLIC_IN_KERAS = re.compile(
    r"(tf_)?keras(\.(activations|applications|backend|callbacks|config|constraints|initializers|"
    r"layers|losses|metrics|mixed_precision|models|ops|optimizers|random|regularizers|saving|utils))?"
)
_IS_ONLY_ABOUT_LOGS = re.compile(r"LOG_LEVEL|VMODULE")


def with_imports(tree: ast.Module, variables: Mapping[str, str]) -> ast.Module:
    """Resolve the library's names. The variables are set before it is imported."""
    imports: set[str] = set()

    def resolve(node: Any) -> Any:
        if not is_a_call_of(node, "_library"):
            return None
        statement, name = _spelling(*map(ast.literal_eval, node.args))
        imports.add(statement)
        return expression_tree(name)

    body = transformed(tree, resolve).body
    settings = [
        f"os.environ[{name!r}] = {value!r}"
        for name, value in variables.items()
        if not (is_secret(name, value) or _IS_ONLY_ABOUT_LOGS.search(name) or "/" in value)
    ]
    head = ["import os", *settings] if settings else []
    head += sorted(imports, key=lambda statement: (statement.startswith("from"), statement))
    return ast.Module([*syntax_tree("\n".join(head)).body, *body], [])


def _spelling(module: str, name: str) -> tuple[str, str]:
    """Give the import statement, and the expression."""
    module = re.sub(r"^tensorflow\._api\.v\d", "tensorflow", module)
    module = re.sub(r"^keras\.(api\.)?(_tf_keras|_v2)\.keras", "tensorflow.keras", module)
    package, _, rest = module.partition(".")
    is_an_attribute = not _IS_PRIVATE.search(module) and (
        "keras" not in package or _PUBLIC_IN_KERAS.fullmatch(module)
    )
    if is_an_attribute:
        alias = _ALIASES.get(package)
        statement = f"import {package} as {alias}" if alias else f"import {package}"
        return statement, ".".join(filter(None, [alias or package, rest, name]))
    if not name:
        module, _, name = module.rpartition(".")
    return f"from {module} import {name}", name
