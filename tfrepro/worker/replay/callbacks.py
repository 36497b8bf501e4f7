"""Records a call from the library back into the program, as a scope with steps of its own."""

import ast
import types
from typing import Any, Optional, Sequence

from . import definitions, sorting, steps
from .performing import Settings
from .rewriting import Site, parameters_of
from .steps import Scope, Step, here
from .writing import Writer


def enter(site: Site, code: types.CodeType, values: Sequence[Any], caller: Step) -> Scope:
    """Open the scope of a function that the library has called with these values."""
    arguments: ast.arguments = site.node
    given = list(zip(parameters_of(arguments), values))
    first = values[0] if values else None
    is_variadic = bool(given) and given[0][0] is arguments.vararg
    if is_variadic and first:  # as in a decorator's wrapper
        first = first[0]
    scope = Scope(caller)
    scope.owner, scope.name = definitions.owner_of(code, first, caller, Writer)
    is_bound = scope.owner is not None and scope.owner.facts.get("receiver") is not None
    has_self = bool(scope.name) or is_bound or (site.is_method and _is_the_project_s(first))
    if has_self and scope.owner and scope.owner.kind == "function":
        scope.owner.facts["self"] = first  # a decorator has bound it
    if has_self and is_variadic:
        given[0] = given[0][0], given[0][1][1:]
    elif has_self:
        del given[0]
    is_constructed = scope.name == "__init__" and caller.kind == "instance"
    if is_constructed:
        scope.settings = [each.arg for each in [*arguments.args[1:], *arguments.kwonlyargs]]
        given = _for_the_constructor(given, arguments, caller)
    outer = [_as_the_caller_knows_it(value) for _, value in given]

    here.scopes.append(scope)
    scope.open_before, here.open = here.open, None
    if scope.owner:
        if is_constructed or scope.name != "__init__" or "__init__" not in scope.owner.traces:
            scope.owner.traces[scope.name] = scope
        if scope.name:
            scope.memory.add(first, scope.owner.name)
    for (parameter, value), known in zip(given, outer):
        step = Step("parameter", known)
        step.facts["signature"] = _signature(parameter, arguments)
        scope.parameters.append(step)
        if parameter is arguments.kwarg:
            scope.keywords = dict(value), step
        if not _is_the_project_s(value):
            steps.bind(step, value)
    caller.callbacks.append(scope)
    return scope


def leave(scope: Scope, *, has_raised: bool) -> None:
    scope.has_raised = has_raised
    del here.scopes[here.scopes.index(scope) :]
    here.open = scope.open_before
    scope.memory, scope.keywords, scope.frame = steps.Memory(), None, 0
    Settings.on_progress()


def note_result(scope: Scope, value: Any) -> None:
    writer = Writer()
    scope.returned = writer.code(writer.write(value))


def _is_the_project_s(value: Any) -> bool:
    kind: Any = value if isinstance(value, type) else type(value)
    return sorting.owner_of_class(kind) == sorting.PROJECT and not (
        sorting.is_the_library_s(value) or isinstance(value, (tuple, dict))
    )


def _for_the_constructor(given: Any, arguments: ast.arguments, instance: Step) -> Any:
    """Keep only **kwargs, which go on to the library. The other arguments become values."""
    kept = [(parameter, value) for parameter, value in given if parameter is arguments.kwarg]
    for _, keywords in kept:
        writer = Writer()
        instance.code = writer.code(f"_class({writer.arguments((), keywords)})")
    return kept


def _as_the_caller_knows_it(value: Any) -> Optional[steps.Code]:
    writer = Writer()
    return writer.code(writer.write(value))


def _signature(parameter: ast.arg, arguments: ast.arguments) -> str:
    if parameter is arguments.vararg:
        return f"*{parameter.arg}"
    if parameter is arguments.kwarg:
        return f"**{parameter.arg}"
    with_defaults = arguments.args[len(arguments.args) - len(arguments.defaults) :]
    has_a_default = parameter in with_defaults or parameter in arguments.kwonlyargs
    return f"{parameter.arg}=None" if has_a_default else parameter.arg
