"""Has Python rewrite the project's modules as it imports them, and AutoGraph leave them so."""

import importlib.machinery
import os
import re
import sys
from typing import Any, Callable, Set

from .. import hooks, owners, scripts
from . import rewriting, sorting, steps

_CALLS_THE_LIBRARY = re.compile(rb"(?m)^\s*(import|from) +(tensorflow|keras|tf_keras)\b")
# These mention the library, or are parts of it, but compute nothing with it for a project.
_BYSTANDERS = {*owners.LIBRARIES, "tensorboard", "tensorflow_io_gcs_filesystem", "tqdm", "jax"}
_NEEDS_AUTOGRAPH = "OperatorNotAllowedInGraphError"

_callers: Set[str] = set()  # the installed packages that were seen to import the library


def rewrite_from_now_on() -> None:
    def get_code(original: Any) -> Callable[..., Any]:
        def hook(loader: Any, name: str) -> Any:
            if _is_rewritten(loader, name):
                return rewriting.compiled(loader.get_data(loader.path), loader.path)
            return original(loader, name)

        return hook

    hooks.install(importlib.machinery, "SourceFileLoader.get_code", get_code)
    hooks.install(scripts, "compiled", lambda _: lambda text, file: rewriting.compiled(text, file))
    # Otherwise pytest would compile the tests itself.
    os.environ["PYTEST_ADDOPTS"] = os.environ.get("PYTEST_ADDOPTS", "") + " --assert=plain"


def _is_rewritten(loader: Any, name: str) -> bool:
    package = name.partition(".")[0]
    if package in _BYSTANDERS or name.startswith("__autograph"):
        return False
    if not owners.is_library(loader.path) or package in _callers:
        return True
    if "-packages" in loader.path and _CALLS_THE_LIBRARY.search(loader.get_data(loader.path)):
        _callers.add(package)
    return package in _callers


def spare_from_autograph() -> None:
    """Run rewritten functions as they are, since AutoGraph would convert their plain source.

    One that turns out to need it is then converted after all, and is carried by its source.
    """

    def listener(convert: Any) -> Callable[..., Any]:
        def hook(function: Any, *args: Any, **kwargs: Any) -> Any:
            caller = steps.open_call()
            is_in_converted_code = "ag__" in sys._getframe(1).f_code.co_freevars
            if caller and not is_in_converted_code and _is_plainly_called(function, args):
                try:
                    return _call(function, args[0], args[1] or {})
                except Exception as error:
                    if type(error).__name__ != _NEEDS_AUTOGRAPH:
                        raise
                    if caller.callbacks:
                        caller.callbacks[-1].needs_source = True
            return convert(function, *args, **kwargs)

        return hook

    for name in ("tensorflow.python.autograph.impl.api", "tensorflow.python.autograph"):
        if name in sys.modules:
            hooks.install(sys.modules[name], "converted_call", listener)


def _is_plainly_called(function: Any, args: Any) -> bool:
    is_since_2_1 = len(args) >= 2 and isinstance(args[0], tuple)  # which takes arguments first
    return is_since_2_1 and sorting.owner_of_callee(function) == sorting.PROJECT


def _call(function: Any, args: Any, kwargs: Any) -> Any:
    receiver: Any = getattr(function, "__self__", None)
    if type(receiver).__name__ == "TfMethodTarget":  # it stands for the object of a method
        return function.__func__(receiver.target, *args, **kwargs)
    return function(*args, **kwargs)
