"""Turns the record into a message for the host."""

import contextlib
import json
import os
import sys
import types
from typing import Any, Dict, List, Optional, Set

from . import definitions, gathering, sorting, steps, tensors
from .rewriting import sources
from .steps import Code, Scope, Step
from .writing import Writer

_MOST_BYTES = 1 << 26  # of the values, of which the latest come first
_FACTS = (
    *("is_library", "is_shown", "has_failed", "is_own_attribute", "own_cost"),
    *("signature", "loop", "original", "own_name"),
)


class Export:
    """All that can be reached from the program's latest steps."""

    def __init__(self, failing: Optional[Step], is_open: bool) -> None:
        """`failing` is the outermost step that has raised, or that `is_open` and never ends."""
        self._steps: Dict[Step, Dict[str, Any]] = {}
        self._scopes: Dict[Scope, Dict[str, Any]] = {}
        self._pending: List[Step] = [*steps.program.steps, *filter(None, [failing])]
        self._files: Set[str] = set()
        while self._pending:
            step = self._pending.pop()
            if step not in self._steps:
                self._steps[step] = {}
                self._steps[step] = self._describe(step)
        self._add_weights()
        self._facts = {
            "failing": failing and failing.id,
            "is_open": is_open,
            "sources": {file: _text_of(sources[file]) for file in self._files},
            "packages": _packages_of({step.site.file for step in self._steps if step.site}),
        }

    def message(self) -> Dict[str, Any]:
        described = {"steps": list(self._steps.values()), "scopes": list(self._scopes.values())}
        return {"record": json.dumps({**self._facts, **described}), "values": self._values()}

    def _values(self) -> Dict[int, Any]:
        values, room = {}, _MOST_BYTES
        for step in sorted(self._steps, key=lambda step: -step.order):
            array = None if step.value is None else tensors.as_array(step.value)
            if array is not None and array.nbytes <= room:
                values[step.id] = array
                room -= array.nbytes
        return values

    def _text(self, code: Optional[Code]) -> Optional[str]:
        self._pending += code.refs if code else ()
        return code.text if code else None

    def _describe(self, step: Step) -> Dict[str, Any]:
        self._pending += [*step.within, *step.parts]
        found = {name: step.facts[name] for name in _FACTS if name in step.facts}
        found.update(id=step.id, order=step.order, kind=step.kind, code=self._text(step.code))
        found.update(seen=step.seen, error=step.error, scope=self._scope(step.scope))
        found["refs"] = [ref.id for ref in step.code.refs] if step.code else []
        found["within"] = [block.id for block in step.within]
        found["callbacks"] = [self._scope(scope) for scope in list(step.callbacks)]
        found["traces"] = {name: self._scope(scope) for name, scope in list(step.traces.items())}
        if step.site:
            site = step.site
            found.update(site=id(site), file=os.path.relpath(site.file), line=site.line)
            found.update(runs=site.runs, cost=site.cost, is_discarded=site.is_discarded)
        if "plain" in step.facts:
            writer = Writer()
            found["literal"] = self._text(
                writer.code(writer.write(step.facts["plain"], is_constant=True))
            )
        found["stand_in"] = self._text(step.facts.get("stand_in"))
        if "of_class" in step.facts:
            self._pending.append(step.facts["of_class"])
            found["of_class"] = step.facts["of_class"].id
        if "function" in step.facts:
            found["sources"] = self._gathered(
                {"": step.facts["function"]}, step.facts.get("self", step.facts["receiver"])
            )
        elif "type" in step.facts:
            found.update(self._methods(step))
        elif "generator" in step.facts:
            code = step.facts["generator"]
            found["yielded"] = self._text(definitions.yields.get(code))
            found["runs"] = definitions.yield_counts[code]
        return found

    def _scope(self, scope: Scope) -> int:
        if scope is steps.program:
            return 0
        if scope not in self._scopes:
            self._pending += [*scope.parameters, *scope.steps]
            self._pending += filter(None, [scope.owner, scope.caller])
            self._scopes[scope] = {
                "id": scope.id,
                "caller": scope.caller and scope.caller.id,
                "owner": scope.owner and scope.owner.id,
                "name": scope.name,
                "parameters": [parameter.id for parameter in scope.parameters],
                "returned": self._text(scope.returned),
                "needs_source": scope.needs_source,
                "settings": scope.settings,
                "has_raised": scope.has_raised or scope.frame != 0,
            }
        return scope.id

    def _methods(self, step: Step) -> Dict[str, Any]:
        """Describe the methods that the library has called, or that override one of its own."""
        kind = step.facts["type"]
        functions, decorators, own_methods = {}, {}, []
        for name, member in definitions.members_of(kind).items():
            function = sorting.projects_function_in(member)
            overrides = any(hasattr(base, name) for base in sorting.library_bases(kind))
            is_decorated = function and function.__code__ in definitions.decorations
            if not function or not (overrides or is_decorated or name in step.traces):
                continue
            if is_decorated and not overrides and not name.startswith("__"):
                own_methods.append(name)
            if isinstance(member, property):
                decorators[name] = "property"
            elif is_decorated and not isinstance(member, types.FunctionType):
                decorators[name] = self._text(definitions.decorations[function.__code__][0]) or ""
            if name != "__init__" and not isinstance(member, (classmethod, staticmethod)):
                functions[name] = function
        gathered = self._gathered(functions, step.facts["object"]) if "object" in step.facts else {}
        return {"sources": gathered, "decorators": decorators, "own_methods": own_methods}

    def _gathered(self, functions: Dict[str, Any], receiver: Any) -> Dict[str, Any]:
        found = {}
        for name, function in functions.items():
            writer = Writer()
            with contextlib.suppress(Exception):  # following a name may run a property
                gathered = gathering.gather(function, receiver, writer)
                if gathered:
                    found[name] = gathered
                    self._files.add(gathered["file"])
                    self._pending += writer.refs
        return found

    def _add_weights(self) -> None:
        """Read the weights of each model as they are now, but not again those of its layers."""
        held = []
        for step in self._steps:
            if step.scope is steps.program and hasattr(step.facts.get("object"), "set_weights"):
                with contextlib.suppress(Exception):  # it may not be built
                    held.append((step, list(step.facts["object"].weights)))
        taken: Set[int] = set()
        for step, weights in sorted(held, key=lambda pair: (-len(pair[1]), -pair[0].id)):
            if taken.issuperset(map(id, weights)):
                continue
            taken.update(map(id, weights))
            if all(map(tensors.describe, weights)):
                self._steps[step]["weights"] = [self._weight(weight) for weight in weights]

    def _weight(self, weight: Any) -> int:
        step = Step("data", None)
        step.scope, step.within = steps.program, ()
        step.seen = {**(tensors.describe(weight) or {}), "kind": "array"}
        step.value = weight if tensors.size_to_keep(step.seen) else None
        self._steps[step] = self._describe(step)
        return step.id


def _text_of(source: Any) -> str:
    from importlib.util import decode_source

    return source if isinstance(source, str) else decode_source(source)


def _packages_of(files: Set[str]) -> Dict[str, Dict[str, Any]]:
    """Describe the installed package that each file belongs to, if any."""
    found: Dict[str, Dict[str, Any]] = {}
    if sys.version_info < (3, 8):
        return found
    from importlib.metadata import distributions

    installed = {file for file in files if "-packages" + os.sep in file}
    for package in distributions() if installed else ():
        listed = package.read_text("RECORD") or ""
        for file in installed:
            name = file.rpartition("-packages" + os.sep)[2]
            if f"\n{name}," in f"\n{listed}":
                about = package.metadata
                links = [*(about.get_all("Project-URL") or ()), *(about.get_all("Home-page") or ())]
                facts = {"name": about["Name"], "version": package.version, "links": links}
                found[os.path.relpath(file)] = {"file": name, **facts}
    return found
