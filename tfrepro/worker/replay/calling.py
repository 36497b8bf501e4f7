"""Records the calls that the program makes."""

import functools
import pathlib
import re
import types
from typing import Any, Dict, Iterable, List, Optional, Tuple

from . import definitions, sorting, steps
from .members import Watched
from .performing import begin, perform
from .rewriting import Site
from .sorting import LIBRARY, NUMPY, PROJECT
from .steps import Code, here
from .writing import Writer, dataset_like

# These look at their caller's frame, or are too frequent to watch and pass no value on.
_UNWATCHED = {
    *("super", "locals", "globals", "vars", "dir", "eval", "exec", "type", "issubclass", "id"),
    *("range", "_getframe", "currentframe", "stack", "namedtuple", "NamedTuple", "TypeVar", "warn"),
    *("property", "classmethod", "staticmethod", "main", "run", "partial", "wraps", "callable"),
}
_SHOWING = {"print", "format", "write", "info", "warning", "dumps", "dump", "print_v2"}
_TAKES_A_PATH = re.compile(r"^(save|load|export|restore)|_(saved_model|directory)$")
_MOST_LOOKED_AT = 100


def watched(site: Site, callee: Any) -> Any:
    """Give what to call in the callee's place."""
    if type(callee) is functools.partial:
        inner = watched(site, callee.func)
        return functools.partial(inner, *callee.args, **callee.keywords)
    if isinstance(callee, type) and sorting.library_bases(callee):
        return functools.partial(
            _call_the_library if _was_looked_up(callee) else _construct, site, callee
        )
    owner = sorting.owner_of_callee(callee)
    if owner == PROJECT:
        return callee
    if owner == LIBRARY:
        return functools.partial(_call_the_library, site, callee)
    if steps.code_of(callee) is None:
        receiver = callee.__self__ if isinstance(callee, types.BuiltinMethodType) else None
        if type(receiver) in (list, dict, set) or getattr(callee, "__name__", "") in _UNWATCHED:
            return callee
    return functools.partial(_call_another, site, callee)


def _was_looked_up(kind: type) -> bool:
    """Tell whether the library has given this class for a name, where another may give no class."""
    known = steps.code_of(kind)
    source = known.refs[0] if known and known.refs else None
    return bool(source and source.kind == "call" and not source.facts.get("gives_its_argument"))


def _split(args: Tuple[Any, ...]) -> Tuple[Site, Any, Tuple[Any, ...]]:
    """Take our two arguments off the program's. Parameters could clash with its keywords."""
    return args[0], args[1], args[2:]


def _call_the_library(*given: Any, **kwargs: Any) -> Any:
    site, callee, args = _split(given)
    writer = Writer()
    name = writer.write(callee)
    decorator = Code(name, list(writer.refs))
    shown = args
    if _TAKES_A_PATH.search(getattr(callee, "__name__", "")):
        shown = _with_a_path(args)
    step = begin("call", writer.code(f"{name}({_arguments(writer, site, shown, kwargs)})"), site)
    step.facts["is_shown"] = getattr(callee, "__name__", "") in _SHOWING
    result = perform(step, lambda: callee(*args, **kwargs), is_library=True)
    if len(args) == 1 and isinstance(args[0], types.FunctionType) and callable(result):
        definitions.decorations[args[0].__code__] = decorator, step
    step.facts["gives_its_argument"] = any(result is each for each in args)
    if hasattr(type(result), "set_weights"):
        step.facts["object"] = result
    if hasattr(type(result), "from_tensors"):
        step.facts["stand_in"] = dataset_like(result)
    return result


def _with_a_path(args: Tuple[Any, ...]) -> Tuple[Any, ...]:
    """Mark the first text as a path, so that a `load` is known to depend on its `save`."""
    for at, value in enumerate(args):
        if isinstance(value, str) and steps.code_of(value) is None:
            return (*args[:at], pathlib.PurePath(value), *args[at + 1 :])
    return args


def _arguments(writer: Writer, site: Site, args: Any, kwargs: Dict[str, Any]) -> str:
    """Write a call's arguments. A callback's own **kwargs are passed on, whatever they hold."""
    keywords = here.scopes[-1].keywords
    if keywords and site.has_splat:
        received, parameter = keywords
        if all(name in kwargs and kwargs[name] is value for name, value in received.items()):
            own = {name: value for name, value in kwargs.items() if name not in received}
            written = writer.arguments(args, own, site.constants)
            return ", ".join(filter(None, [written, f"**{writer.use(parameter.name)}"]))
    return writer.arguments(args, kwargs, site.constants)


def _construct(*given: Any, **kwargs: Any) -> Any:
    """Make an object of a class that the project derives from the library's."""
    site, kind, args = _split(given)
    writer = Writer()
    arguments = ""  # those of the project's own __init__ are resolved in its trace
    if "__init__" not in definitions.members_of(kind):
        arguments = writer.arguments(args, kwargs, site.constants)
    step = begin("instance", writer.code(f"_class({arguments})"), site)
    definitions.note_instance(step, kind, Writer)
    result = perform(step, lambda: kind(*args, **kwargs), is_library=True)
    step.facts["object"] = result
    steps.escaped.add(result, step.name)
    return result


def _call_another(*given: Any, **kwargs: Any) -> Any:
    """Call Python, NumPy or another package. It is a step only if it is given a step's result."""
    site, callee, args = _split(given)
    values = [
        value for key, value in [*enumerate(args), *kwargs.items()] if key not in site.constants
    ]
    known = steps.code_of(callee)
    sources = steps_in([*values, callee])
    if not sources:
        return callee(*args, **kwargs)
    if callee in (getattr, setattr) and not kwargs and len(args) == 2 + (callee is setattr):
        return callee(Watched(site, args[0]), *args[1:])
    writer = Writer(follows_plain_values=True)
    name = writer.write(callee)
    has_code = known or sorting.owner_of_callee(callee) == NUMPY or "_unknown" not in name
    is_shown = getattr(callee, "__name__", "") in _SHOWING
    if has_code and not is_shown:
        text = f"{name}({writer.arguments(args, kwargs, site.constants)})"
        is_on_the_library = any(map(sorting.is_the_library_s, values))
        step = begin("call" if site.is_discarded else "read", writer.code(text), site)
    else:
        is_on_the_library = False  # so a function of the project's that it calls is no callback
        step = begin("opaque", Code(getattr(callee, "__qualname__", "a call"), sources), site)
        step.facts["is_shown"] = is_shown
    return perform(step, lambda: callee(*args, **kwargs), is_library=is_on_the_library)


def steps_in(values: Iterable[Any], levels: int = 2) -> List[steps.Step]:
    """List the steps that gave these values, or what they hold."""
    found: List[steps.Step] = []
    for value in values:
        known: Optional[Code] = steps.code_of(value)
        if known:
            found += known.refs
        elif levels and type(value) in (list, tuple):
            found += steps_in(value[-_MOST_LOOKED_AT:], levels - 1)
        elif levels and type(value) is dict and len(value) <= _MOST_LOOKED_AT:
            found += steps_in(value.values(), levels - 1)
    return found
