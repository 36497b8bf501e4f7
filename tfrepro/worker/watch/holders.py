"""A census of what the program's own variables hold."""

import collections
import functools
import gc
import itertools
import numbers
import sys
import types
import weakref
from typing import Any, Dict, Iterator, List, Optional, Set, Tuple

from ..owners import frames
from .lines import Tally, is_own

Named = Tuple[str, Any, str]  # a name, its value, and the file that knows it by that name

_CONTAINERS = (list, dict, set, tuple, collections.deque)
_KINDS = {
    "EagerTensor": "tensors",
    "ResourceVariable": "variables",
    "ndarray": "arrays",
    "Graph": "graphs",
    "BaseSession": "sessions",
    "Thread": "threads",
    "_IOBase": "files",
}
_TENSOR_OVERHEAD = 300
_DEPTH, _SAMPLE, _SHORT, _MOST_NAMES = 5, 4, 8, 20_000


def _file_of(thing: Any) -> Any:
    module = sys.modules.get(str(vars(thing).get("__module__")))
    return getattr(module, "__dict__", {}).get("__file__")


def is_the_user_s(thing: Any) -> bool:
    """Say whether a thing's class is the user's."""
    return is_own(_file_of(type(thing)))


def roots() -> Iterator[Named]:
    """Yield the user's globals, locals, and objects that a library holds."""
    for frame in (frame for top in sys._current_frames().values() for frame in frames(top)):
        file = frame.f_code.co_filename
        if is_own(file):
            yield from ((name, value, file) for name, value in list(frame.f_locals.items()))
        elif "callback" in file or "train" in file:
            for value in list(frame.f_locals.values()):
                given = (
                    getattr(value, "callbacks", ()) if "CallbackList" in str(type(value)) else ()
                )
                yield from (("self", v, _file_of(type(v))) for v in given if is_the_user_s(v))
    for module in _own_modules(len(sys.modules)):
        names = vars(module)
        yield from ((k, v, names["__file__"]) for k, v in list(names.items()) if k[:2] != "__")


@functools.lru_cache(maxsize=1)
def _own_modules(among: int) -> List[types.ModuleType]:
    modules = (module for module in list(sys.modules.values()) if type(module) is types.ModuleType)
    return [module for module in modules if is_own(vars(module).get("__file__"))]


def census() -> Dict[Tuple[str, str], Tally]:
    """Measure each container's length and bytes, by name and file. Bytes come from a sample."""
    found: Dict[Tuple[str, str], Tally] = {}
    seen: Set[int] = set()
    due = collections.deque((*named, 0) for named in roots())
    while due and len(seen) < _MOST_NAMES:
        name, value, file, depth = due.popleft()
        if id(value) in seen:
            continue
        seen.add(id(value))
        kind = _kind_of(value)
        if kind in ("tensors", "arrays"):
            found[name, file] = {"length": 1, "bytes": _size(value, 0), "kind": kind}
        elif type(value).__name__ == "GradientTape":
            found[name, file] = {"length": 0, "bytes": 0, "kind": "tape", "is": weakref.ref(value)}
        elif issubclass(type(value), _CONTAINERS) and not getattr(value, "maxlen", None):
            kind = _kind_inside(value, 2) or "objects"
            found[name, file] = {"length": len(value), "bytes": _size(value, 3), "kind": kind}
        if depth < _DEPTH:
            due.extend((*named, depth + 1) for named in _parts(name, value, file))
    return found


def _parts(name: str, value: Any, file: str) -> Iterator[Named]:
    kind = type(value)
    if issubclass(kind, dict) and len(value) <= _SHORT:
        yield from ((f"{name}[{key!r:.30}]", item, file) for key, item in list(value.items()))
    elif issubclass(kind, (list, tuple)) and len(value) <= _SHORT:
        yield from ((f"{name}[{index}]", item, file) for index, item in enumerate(value))
    elif kind is types.FunctionType and is_own(value.__code__.co_filename):
        for free, cell in zip(value.__code__.co_freevars, value.__closure__ or ()):
            yield from (
                (free, content, value.__code__.co_filename) for content in gc.get_referents(cell)
            )
    elif kind.__name__ == "_lru_cache_wrapper":
        caches = (referent for referent in gc.get_referents(value) if referent is not vars(value))
        yield from ((name, cache, file) for cache in caches if type(cache) is dict)
    elif is_the_user_s(value) or (kind is type and is_own(_file_of(value))):
        home = _file_of(value if kind is type else kind)
        members = list(getattr(value, "__dict__", {}).items())
        yield from ((f"{name}.{key}", item, home) for key, item in members if key[:2] != "__")


def _kind_of(value: Any) -> Optional[str]:
    return next((_KINDS[c.__name__] for c in type(value).__mro__ if c.__name__ in _KINDS), None)


def _sample(value: Any) -> List[Any]:
    if issubclass(type(value), (list, tuple)):
        return list(value[-_SAMPLE:] if len(value) > 4 * _SAMPLE else value)
    if is_the_user_s(value) and not issubclass(type(value), _CONTAINERS):
        return list(getattr(value, "__dict__", {}).values())[: 4 * _SAMPLE]
    if not issubclass(type(value), _CONTAINERS):
        return []
    return list(itertools.islice(value.values() if isinstance(value, dict) else value, 4 * _SAMPLE))


def _kind_inside(value: Any, depth: int) -> Optional[str]:
    inside = (_kind_inside(item, depth - 1) for item in _sample(value)[::-1]) if depth else ()
    return _kind_of(value) or next(filter(None, inside), None)


def _size(value: Any, depth: int) -> float:
    kind = _kind_of(value)
    if kind == "arrays":
        return float(value.nbytes)
    if kind in ("tensors", "variables"):
        is_numeric = value.dtype.name not in ("string", "variant", "resource")
        data = (value.get_shape().num_elements() or 0) * value.dtype.size if is_numeric else 0
        return float(_TENSOR_OVERHEAD + data)
    sample = _sample(value) if depth else []
    if not sample:
        is_plain = value is None or issubclass(type(value), (bytes, bytearray, str, numbers.Number))
        return sys.getsizeof(value) if is_plain or issubclass(type(value), _CONTAINERS) else 0
    count = len(value) if issubclass(type(value), _CONTAINERS) else len(sample)
    return count * sum(_size(item, depth - 1) for item in sample) / len(sample)
