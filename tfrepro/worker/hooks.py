"""Puts a listener in front of a function, in a way that AutoGraph and `inspect` do not mind."""

import functools
import types
from typing import Any, Callable, Tuple

# Given a function, it returns the one to be called in its place.
Listener = Callable[[Any], Callable[..., Any]]


class _Builtin(functools.partial):  # type: ignore[type-arg]
    """A callable that, like a builtin, becomes no method in a class and is pickled by name."""

    def __reduce__(self) -> Any:
        return vars(self)["__name__"]


def disguised(hook: Callable[..., Any], original: Any) -> Any:
    """Make a hook look like the function that it stands for."""
    # Programs keep Python's builtins in classes. Nobody does that with TensorFlow's bindings,
    # which every op passes, so those are spared the cost.
    is_a_binding = "pywrap" in str(getattr(original, "__module__", ""))
    if isinstance(original, types.BuiltinFunctionType) and not is_a_binding:
        hook = _Builtin(hook)
    functools.update_wrapper(hook, original)
    vars(hook)["autograph_info__"] = None  # or AutoGraph would rewrite it
    return hook


def attribute(owner: Any, name: str) -> Any:
    """Look a name up, without making a module of TensorFlow's warn that it is deprecated."""
    if isinstance(owner, types.ModuleType):
        return vars(owner).get(name)
    return None if owner is None else getattr(owner, name, None)


def resolve(module: Any, path: str) -> Tuple[Any, str]:
    """Follow a dotted path to the owner of its last name, which is None if a step is missing."""
    *holders, name = path.split(".")
    return functools.reduce(attribute, holders, module), name


class Hook:
    """A listener that has been put in the place of a function."""

    def __init__(self, owner: Any, name: str, listener: Listener) -> None:
        self.owner = owner
        self._name = name
        original = attribute(owner, name)
        self._replaced = vars(owner).get(name, original)
        self._hook = disguised(listener(original), original)
        if isinstance(owner, types.ModuleType):  # pickle must find it where it says that it is
            self._hook.__module__ = owner.__name__
            self._hook.__name__ = self._hook.__qualname__ = name
        if isinstance(self._replaced, staticmethod):
            self._hook = staticmethod(self._hook)
        setattr(owner, name, self._hook)

    def remove(self) -> None:
        """Put the function back. If another hook has wrapped this one since, it stays."""
        if vars(self.owner).get(self._name) is self._hook:
            setattr(self.owner, self._name, self._replaced)


def install(module: Any, path: str, listener: Listener) -> None:
    """Put a listener in the place of the function at a dotted path, if there is one."""
    owner, name = resolve(module, path)
    if attribute(owner, name) is not None:
        Hook(owner, name, listener)


def before(note: Callable[..., object]) -> Listener:
    """Make a listener that calls `note(*positional_arguments)`, and then the function."""

    def listener(original: Any) -> Callable[..., Any]:
        def hook(*args: Any, **kwargs: Any) -> Any:
            note(*args)
            return original(*args, **kwargs)

        return hook

    return listener


def after(listen: Callable[..., Any]) -> Listener:
    """Make a listener by which callers get `listen(result, *arguments)`."""

    def listener(original: Any) -> Callable[..., Any]:
        def hook(*args: Any, **kwargs: Any) -> Any:
            return listen(original(*args, **kwargs), *args, *kwargs.values())

        return hook

    return listener
