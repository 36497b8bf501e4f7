"""Things that outlive the program's last reference to them, and so are held by the library."""

import collections
import contextlib
import functools
import gc
import sys
import types
import weakref
from typing import Any, Iterator, Optional, Set

from .. import entrances
from .holders import is_the_user_s, roots
from .lines import LINES, Line, clock, era, is_own, library, line_at, own_stack, visit, watching

_LEAST, _MOST_TRACKED = 4, 64
_MOST_VISITED = 500_000


def listen() -> None:
    entrances.NEW_GRAPH.listen(watching(_new_graph))
    entrances.CLOSE_SESSION.listen(watching(_close))
    entrances.NEW_PY_FUNCTION.listen(watching(_new_py_function))
    entrances.FROM_GENERATOR.listen(watching(_from_generator))


def track(thing: Any, kind: str, line: Line) -> None:
    """Keep a weak reference to a thing that a line made.

    What is made once for each model is left out, up to a point: folds are no leak.
    """
    tally = line.tally("kept", kind)
    references = tally.setdefault("_references", collections.deque(maxlen=_MOST_TRACKED))
    if thing is None or any(reference() is thing for reference in references):
        return
    tally["made"] += 1
    tally["models"] += bool(references) and tally["_era"] != era()
    tally["_era"] = era()
    references.append(weakref.ref(thing))


def _new_graph(original: Any, args: Any, kwargs: Any) -> Any:
    original(*args, **kwargs)
    if type(args[0]).__name__ == "Graph" and is_own(sys._getframe(2).f_code.co_filename):
        track(args[0], "graphs", visit())


def _is_eager() -> bool:
    context = library("eager.context")
    return bool((getattr(context, "executing_eagerly", None) or context.in_eager_mode)())


def _new_py_function(original: Any, args: Any, kwargs: Any) -> Any:
    function, line = args[1], visit()
    if not _is_eager():
        return original(*args, **kwargs)
    return original(args[0], _tracking(function, "tensors", line), *args[2:], **kwargs)


def _from_generator(original: Any, args: Any, kwargs: Any) -> Any:
    generator, stack = args[0] if args else kwargs.get("generator"), own_stack()
    code = getattr(generator, "__code__", None)
    if not (stack and is_own(getattr(code, "co_filename", None))):
        return original(*args, **kwargs)
    line = line_at(stack[-1])
    seen = line.tally("kept", "closures").get("_references", ())
    new = (payload for payload in _payloads(generator, 4) if not any(r() is payload for r in seen))
    track(next(new, None), "closures", line)
    others = {name: value for name, value in kwargs.items() if name != "generator"}
    return original(_tracking(generator, "generators", line), *args[1:], **others)


def _tracking(function: Any, kind: str, line: Line) -> Any:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        with contextlib.suppress(TypeError):  # no weak reference reaches a list or a number
            track(result, kind, line)
        return result

    vars(call)["autograph_info__"] = None
    return call


def _payloads(holder: Any, depth: int) -> Iterator[Any]:
    """Yield the arrays and the objects of the user's that a function refers to."""
    if type(holder).__name__ in ("ndarray", "EagerTensor") or is_the_user_s(holder):
        if type(holder).__weakrefoffset__:
            yield holder
    elif depth:
        parts = [getattr(holder, "__self__", None), *(getattr(holder, "__closure__", None) or ())]
        parts += getattr(holder, "__defaults__", None) or ()
        if type(holder).__name__ in ("cell", "list", "tuple", "dict"):
            parts = gc.get_referents(holder)[:20]
        for part in parts:
            yield from _payloads(part, depth - 1) if part is not None else ()


def _close(original: Any, args: Any, kwargs: Any) -> Any:
    """Close a Session, and look whether its generators went with it, though the graph lives on."""
    original(*args, **kwargs)
    tallies = (line.tallies.get(("kept", "generators")) for line in list(LINES.values()))
    if any(tally and tally["made"] in (4, 16, 64) for tally in tallies):
        with clock.paused():
            review("generators")


def review(only: Optional[str] = None) -> None:
    """Count those that are alive after a collection, and that the program cannot reach."""
    tallies = []
    for line in list(LINES.values()):
        for (topic, kind), tally in list(line.tallies.items()):
            if topic == "kept" and tally["made"] >= _LEAST and only in (None, kind):
                tallies.append((kind, tally))
    if not tallies:
        return
    gc.collect()
    alive = [[reference() for reference in tally["_references"]] for _, tally in tallies]
    wanted = {id(thing) for things in alive for thing in things if thing is not None}
    is_worth_a_search = len(wanted) >= _LEAST
    lost = wanted - _reachable(wanted) if is_worth_a_search and not only else wanted
    for (kind, tally), things in zip(tallies, alive):
        is_running = kind == "generators"  # one that has ended holds nothing
        held = [
            t for t in things if id(t) in lost and (not is_running or getattr(t, "gi_frame", None))
        ]
        if len(held) > tally["alive"]:
            tally.update(alive=len(held), among=len(things))


def _reachable(wanted: Set[int]) -> Set[int]:
    """Find which of these the program refers to, other than through a module. All, if in doubt."""
    seen = {
        id(vars(module)) for module in list(sys.modules.values()) if hasattr(module, "__dict__")
    }
    due = [value for _, value, _ in roots()]
    while due and not wanted <= seen:
        thing = due.pop()
        if id(thing) not in seen and not issubclass(type(thing), (type, types.ModuleType)):
            seen.add(id(thing))
            due += gc.get_referents(thing)
        if len(seen) > _MOST_VISITED:
            return wanted
    return wanted & seen
