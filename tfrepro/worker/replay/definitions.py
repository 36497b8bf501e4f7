"""The project's functions and classes that the library was given, and may call back."""

import collections
import types
from typing import Any, Callable, Dict, Optional, Set, Tuple

from . import sorting, steps
from .steps import Code, Step

_functions: Dict[Tuple[types.CodeType, int], Step] = {}  # by code, and the id of any `self`
_classes: Dict[type, Step] = {}
_latest_instances: Dict[type, Step] = {}
_generators: Dict[types.CodeType, Step] = {}

# For a function under a decorator of the library's: that decorator, and the step that applied it.
decorations: Dict[types.CodeType, Tuple[Code, Step]] = {}
yields: Dict[types.CodeType, Code] = {}  # the latest of each generator
yield_counts: Dict[types.CodeType, int] = collections.Counter()
stored: Dict[int, Set[str]] = collections.defaultdict(set)  # by the project, in an object's step

_IS_A_GENERATOR = 0x20


def definition_of(value: Any, writer: Callable[[], Any]) -> Optional[Code]:
    """Give the code for a function, generator or class of the project's."""
    if isinstance(value, types.GeneratorType):
        generator = _generator(value.gi_code)
        return Code(f"_v{generator.id}()", (generator,))
    if isinstance(value, type):
        return class_step(value, writer).name if sorting.library_bases(value) else None
    if not callable(value):
        return None
    if sorting.owner_of_callee(value) == sorting.LIBRARY:  # as tf.function makes for each `self`
        inner = sorting.projects_function_in(value)
        decorated = inner and decorations.get(inner.__code__)
        return decorated[1].name if decorated else None
    if sorting.owner_of_callee(value) != sorting.PROJECT:
        return None
    return function_step(value).name


def function_step(callee: Any, *, is_only_gathered: bool = False) -> Step:
    function = sorting.function_behind(callee)
    receiver = None if function is callee else getattr(callee, "__self__", callee)
    if function.__code__.co_flags & _IS_A_GENERATOR and not is_only_gathered:
        return _generator(function.__code__)
    key = (function.__code__, id(receiver))
    step = _functions.get(key)
    is_the_same = step and step.facts["function"] is function
    if not (step and is_the_same and (is_only_gathered or step.scope in steps.here.scopes)):
        step = _functions[key] = Step("function", None)
        step.facts.update(function=function, receiver=receiver)
    return step


def _generator(code: types.CodeType) -> Step:
    if code not in _generators:
        step = _generators[code] = Step("generator", None)
        step.scope, step.within = steps.program, ()
        step.facts["generator"] = code
    return _generators[code]


def is_a_given_generator(code: types.CodeType) -> bool:
    return code in _generators


def class_step(kind: type, writer: Callable[[], Any]) -> Step:
    if kind not in _classes:
        bases = writer()
        text = ", ".join(map(bases.write, sorting.library_bases(kind)))
        step = _classes[kind] = Step("class", bases.code(f"[{text}]"))
        step.facts.update(type=kind, own_name=kind.__name__)
    return _classes[kind]


def note_instance(step: Step, kind: type, writer: Callable[[], Any]) -> None:
    step.facts.update(type=kind, of_class=class_step(kind, writer))
    _latest_instances[kind] = step


def owner_of(
    code: types.CodeType, first: Any, caller: Step, writer: Callable[[], Any]
) -> Tuple[Optional[Step], str]:
    """Find the function that has started, or the object and the name of its method."""
    kind: Any = type(first)
    name = method_name(kind, code) if sorting.library_bases(kind) else ""
    if (code, id(first)) in _functions:
        return _functions[code, id(first)], ""
    if not name:
        return _functions.get((code, id(None))), ""
    if caller.kind == "instance" and "object" not in caller.facts:
        caller.facts["object"] = first
        steps.escaped.add(first, caller.name)
    known = steps.escaped.entries.get(id(first))
    if known and known[1].refs[0].kind == "instance":
        return known[1].refs[0], name
    # The library has made it, as when it loads a model. It is taken for the project's latest.
    return _latest_instances.get(kind) or class_step(kind, writer), name


def method_name(kind: type, code: types.CodeType) -> str:
    for name, member in members_of(kind).items():
        function = sorting.projects_function_in(member)
        if function and function.__code__ is code:
            return name
    return ""


_members: Dict[type, Dict[str, Any]] = {}


def members_of(kind: type) -> Dict[str, Any]:
    """Give what the project defines in a class and in its own bases."""
    if kind not in _members:
        members: Dict[str, Any] = {}
        for base in reversed(kind.__mro__):
            for name, member in vars(base).items():
                members.pop(name, None)
                if sorting.owner_of_class(base) == sorting.PROJECT:
                    members[name] = member
        _members[kind] = members
    return _members[kind]
