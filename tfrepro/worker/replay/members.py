"""Records what the program reads from an object of the library's, or stores in one."""

import operator
import types
from typing import Any

from . import definitions, sorting, steps
from .performing import begin, fail, perform
from .rewriting import Site
from .steps import Code
from .writing import Writer


class Watched:
    """Stands in for an object during one access to an attribute or an item."""

    def __init__(self, site: Site, value: Any) -> None:
        object.__setattr__(self, "held", (site, value))

    def __getattribute__(self, name: str) -> Any:
        site, value = _held(self)
        return _read_attribute(site, value, name)

    def __setattr__(self, name: str, item: Any) -> None:
        site, value = _held(self)
        if isinstance(definitions.members_of(type(value)).get(name), property):
            setattr(value, name, item)  # its setter is recorded
            return
        writer = Writer()
        text = f"{_receiver(writer, value)}.{name} = {writer.write(item)}"
        step = begin("store", writer.code(text), site)
        if sorting.library_bases(type(value)) and writer.refs:
            stored = definitions.stored[writer.refs[0].id]
            if name in stored or not (name in vars(value) or hasattr(type(value), name)):
                step.facts["is_own_attribute"] = True
                stored.add(name)
        perform(step, lambda: setattr(value, name, item), is_library=_runs_the_library(value, name))

    def __delattr__(self, name: str) -> None:
        delattr(_held(self)[1], name)

    def __getitem__(self, key: Any) -> Any:
        site, value = _held(self)
        writer = Writer()
        text = f"{_receiver(writer, value)}[{writer.write(key, is_constant=bool(site.constants))}]"
        if not _runs_the_library(value, "__getitem__") and sorting.is_the_library_s(value):
            return value[key]
        step = begin("read", writer.code(text), site)
        return perform(step, lambda: value[key], is_library=sorting.is_the_library_s(value))

    def __setitem__(self, key: Any, item: Any) -> None:
        site, value = _held(self)
        writer = Writer()
        text = f"{_receiver(writer, value)}[{writer.write(key)}] = {writer.write(item)}"
        is_library = _runs_the_library(value, "__setitem__")
        step = begin("store", writer.code(text), site)
        perform(step, lambda: operator.setitem(value, key, item), is_library=is_library)

    def __delitem__(self, key: Any) -> None:
        del _held(self)[1][key]


def _held(watched: Watched) -> Any:
    return object.__getattribute__(watched, "held")


def _receiver(writer: Writer, value: Any) -> str:
    if isinstance(value, super):
        return f"_super({writer.write(value.__self__)})"  # type: ignore[attr-defined]
    known = steps.code_of(value)
    return writer.use(known) if known else writer.write(value)


def _runs_the_library(value: Any, name: str) -> bool:
    """Tell whether the member is the library's, and no method or property of the project's."""
    if not sorting.is_the_library_s(value):
        return False
    member = definitions.members_of(type(value)).get(name)
    return member is None or sorting.is_the_library_s(member)


def _read_attribute(site: Site, value: Any, name: str) -> Any:
    is_derived = bool(sorting.library_bases(type(value)))
    if is_derived and not _runs_the_library(value, name) and name not in vars(value):
        return getattr(value, name)
    writer = Writer()
    code = writer.code(f"{_receiver(writer, value)}.{name}")
    is_static = not code.refs and isinstance(value, (types.ModuleType, type))
    is_stored = bool(is_derived and code.refs and name in definitions.stored[code.refs[0].id])
    if not (is_static or is_stored or site.is_called or isinstance(value, super)):
        step = begin("read", code, site)
        is_library = sorting.is_the_library_s(value)
        return perform(step, lambda: getattr(value, name), is_library=is_library)
    try:
        member = getattr(value, name)
    except BaseException as error:
        fail(begin("read", code, site), error)
        raise
    if is_static:
        if not sorting.is_plain(member):
            steps.names.add(member, code)
    elif is_stored:
        _note_a_stored_member(site, member, code)
    elif callable(member) and sorting.owner_of_callee(member) != sorting.PROJECT:
        steps.here.scopes[-1].memory.add(member, code)
    return member


def _note_a_stored_member(site: Site, member: Any, code: Code) -> None:
    """Follow what the project keeps in its layer, unless that is a scalar or its own object."""
    if isinstance(member, (list, dict, tuple)) or sorting.is_the_library_s(member):
        steps.bind(begin("read", code, site), member)
