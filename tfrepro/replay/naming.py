"""Names a script's variables after what they hold. None of the project's own names is left."""

import ast
import builtins
import itertools
import keyword
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from tfrepro.source.names import Names, Variable

# The library looks for these in a signature, or passes them by name.
KNOWN_PARAMETERS = {
    *("self", "args", "kwargs", "inputs", "input_shape", "training", "mask", "states", "constants"),
    *("y_true", "y_pred", "sample_weight", "shape", "dtype", "logs", "epoch", "batch", "data", "_"),
    *("name", "initial_state", "upstream", "variables", "filepath", "x", "y"),
}
_NOUNS = {
    r"GradientTape": "tape",
    r"Sequential|Model|load_model|clone_model|model_from_\w+|applications\..*": "model",
    r"Input": "inputs",
    r"Variable": "variable",
    r"add_weight|add_variable": "weight",
    r"optimizers\..*": "optimizer",
    r"losses\.[A-Z]\w*": "loss",
    r"metrics\.[A-Z]\w*": "metric",
    r"\w*Dataset.*|batch|map|shuffle|prefetch|repeat|take|skip|padded_batch|unbatch": "dataset",
    r"gradients?|jacobian": "gradient",
    r"fit": "history",
    r"get_config": "config",
    r"function|get_concrete_function": "function",
    r"Session": "session",
    r"shape|as_list": "shape",
    r"iter": "iterator",
}
_OURS = re.compile(r"_a_\w+")


def with_plain_names(tree: ast.Module, *, keeps_classes: bool = False) -> ast.Module:
    """Rename in place. The name of a class may be part of an error's message."""
    names = Names(tree)
    passed_by_name = {node.arg for node in ast.walk(tree) if isinstance(node, ast.keyword)}
    fixed = {
        variable
        for variable, binders in names.bindings.items()
        if not binders
        or _must_stay(variable, binders, passed_by_name)
        or (keeps_classes and isinstance(binders[0], ast.ClassDef))
    }
    taken: dict[ast.AST, set[str]] = defaultdict(set)
    reserved = {*dir(builtins), *keyword.kwlist, "tf", "np", "keras", "os", "self"}
    for scope, name in fixed:
        taken[scope].add(name)
    new: dict[Variable, str] = {}
    ours = [variable for variable in names.bindings if variable not in fixed]
    for variable in sorted(ours, key=lambda each: _place(names, names.bindings[each][0])):
        scope = variable[0]
        inside = [other for other in taken if scope in names.ancestors(other)]
        busy = taken[scope] | reserved
        busy |= {new.get(outer, outer[1]) for outer in _outer_variables_in(scope, names)}
        if any(names.scope_of(use) is not scope for use in names.uses.get(variable, ())):
            busy.update(*(taken[each] for each in inside))
        new[variable] = next(
            n for n in _offers(names, names.bindings[variable][0], new) if n not in busy
        )
        taken[scope].add(new[variable])
    _rename(tree, names, new)
    return tree


def _outer_variables_in(scope: ast.AST, names: Names) -> set[Variable]:
    around = set(names.ancestors(scope))
    used = (names.variable[node] for node in ast.walk(scope) if node in names.variable)
    return {variable for variable in used if variable[0] in around}


def _must_stay(variable: Variable, binders: list[ast.AST], passed_by_name: set[Any]) -> bool:
    scope, name = variable
    if isinstance(scope, ast.ClassDef) or name == "_" or isinstance(binders[0], ast.alias):
        return True
    is_a_parameter = any(isinstance(binder, ast.arg) for binder in binders)
    return is_a_parameter and (name in KNOWN_PARAMETERS or name in passed_by_name)


def _place(names: Names, binder: ast.AST) -> list[int]:
    """Give a key that sorts nodes as they are written, and the outer scopes' first."""
    path = [binder, *names.ancestors(binder)][::-1]
    depth = sum(isinstance(node, ast.FunctionDef | ast.Lambda) for node in path[:-1])
    return [depth, *(list(ast.iter_child_nodes(a)).index(b) for a, b in itertools.pairwise(path))]


def _offers(names: Names, binder: ast.AST, new: dict[Variable, str]) -> Iterator[str]:
    noun = _noun_for(names, binder, new)
    yield from [noun] if noun else "xyzuvw"
    yield from (f"{noun or 'x'}{number}" for number in itertools.count(2))


def _noun_for(names: Names, binder: ast.AST, new: dict[Variable, str]) -> str | None:
    if isinstance(binder, ast.ClassDef):
        return "Custom" + "".join(ast.unparse(base).rpartition(".")[2] for base in binder.bases[:1])
    if isinstance(binder, ast.FunctionDef):
        yields = any(isinstance(node, ast.Yield) for node in ast.walk(binder))
        return "generate" if yields else "compute"
    match names.parent[binder]:
        case ast.comprehension(iter=ast.Call(func=ast.Attribute(attr="get_weights"))):
            return "w"
        case ast.Assign(value=value) | ast.withitem(context_expr=value):
            return _noun_of(value, names, new)
    return None


def _noun_of(value: ast.expr, names: Names, new: dict[Variable, str]) -> str | None:
    if isinstance(value, ast.Name) and (binders := names.bindings.get(names.variable[value])):
        return _noun_for(names, binders[0], new) if len(binders) == 1 else None
    if isinstance(value, ast.Constant) and isinstance(value.value, str):
        return "path" if value.value.startswith("file") else "text"
    source = value.func if isinstance(value, ast.Call) else value
    if not isinstance(source, ast.Name | ast.Attribute):
        return None
    dotted = ast.unparse(source)
    if isinstance(source, ast.Name):
        dotted = new.get(names.variable.get(source, (source, "")), source.id).removeprefix("Custom")
    for pattern, noun in _NOUNS.items():
        if re.search(rf"(^|\.)({pattern})$", dotted) and noun != dotted:
            return noun
    last = dotted.rpartition(".")[2]
    if kind := re.search(r"\.(layer|regularizer|initializer|constraint|callback)s\.", dotted):
        return kind[1]
    if last[:1].isupper():
        words = re.findall(r"[A-Z][a-z]{2,}", last)
        return words[-1].lower() if words else None
    return last if source is value and not last.startswith("_") else None


def _rename(tree: ast.Module, names: Names, new: dict[Variable, str]) -> None:
    classes = {}
    attributes = _attribute_names(tree, names, new)
    for node, variable in names.variable.items():
        if variable in new:
            if own_name := getattr(node, "own_name", None):
                classes[own_name] = new[variable]
            field = {ast.Name: "id", ast.arg: "arg"}.get(type(node), "name")
            setattr(node, field, new[variable])
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            node.attr = attributes.get(node.attr, node.attr)
        elif isinstance(node, ast.FunctionDef):
            node.name = attributes.get(node.name, node.name)
        elif isinstance(node, ast.Global):
            node.names = [new.get((tree, name), name) for name in node.names]
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = classes.get(node.value, node.value)  # as a key of `custom_objects`


def _attribute_names(tree: ast.Module, names: Names, new: dict[Variable, str]) -> dict[str, str]:
    """Name the project's attributes and methods, and avoid those that Keras has."""
    found: dict[str, str] = {}
    for node in ast.walk(tree):
        match node:
            case ast.Assign(targets=[ast.Attribute(attr=old)], value=value):
                noun = _noun_of(value, names, new) or "value"
                noun = noun if noun in ("layer", "model", "weight", "variable") else f"own_{noun}"
            case ast.FunctionDef(name=old):
                noun = "compute"
            case _:
                continue
        if _OURS.fullmatch(old) and old not in found:
            offers = (f"{noun}{number if number > 1 else ''}" for number in itertools.count(1))
            found[old] = next(offer for offer in offers if offer not in found.values())
    return found
