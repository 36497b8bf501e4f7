"""Puts a listener in front of a function, in a way that AutoGraph and `inspect` do not mind."""

import functools
import types
from typing import Any, Callable


class _Builtin(functools.partial):  # type: ignore[type-arg]
    """Like a builtin, it does not become a method in a class, and is pickled by its name."""

    def __reduce__(self) -> Any:
        return vars(self)["__name__"]


def disguised(hook: Callable[..., Any], original: Any) -> Any:
    if isinstance(original, types.BuiltinFunctionType):
        hook = _Builtin(hook)
    functools.update_wrapper(hook, original)
    vars(hook)["autograph_info__"] = None  # or AutoGraph would rewrite it
    return hook


def attribute(owner: Any, name: str) -> Any:
    """Look a name up, without making a module of TensorFlow's warn that it is deprecated."""
    if isinstance(owner, types.ModuleType):
        return vars(owner).get(name)
    return getattr(owner, name, None)


def after(owner: Any, name: str, listen: Callable[..., Any]) -> None:
    """Have callers get `listen(result, *arguments)`, if the owner has such a function."""
    original = attribute(owner, name)

    def hook(*args: Any, **kwargs: Any) -> Any:
        return listen(original(*args, **kwargs), *args, *kwargs.values())

    if original is None:
        return
    hook = disguised(hook, original)
    if isinstance(owner, types.ModuleType):  # pickle must find it where it says that it is
        hook.__module__, hook.__qualname__ = owner.__name__, name
    setattr(owner, name, hook)
