"""Tells whose a value is: the library's (TensorFlow's or Keras's), the project's, or neither.

A package that calls the library is rewritten too, and so counts as part of the project.
"""

import functools
import os
import sys
import types
from typing import Any, List, Optional

from .. import owners
from .rewriting import sources

LIBRARY, PROJECT, NUMPY, OTHER = "library", "project", "numpy", "other"

SCALARS = (type(None), bool, int, float, complex, str, bytes, type(Ellipsis))
# These start or serve a test. They are no part of what it computes.
_HARNESS = ("tensorflow.python.platform.", "tensorflow.python.framework.test_")
_MOST_PLAIN_ITEMS = 16
_ENDINGS = (".h5", ".hdf5", ".keras", ".ckpt", ".pb", ".tflite", ".tfrecord", ".tfrecords")


@functools.lru_cache(maxsize=None)
def owner_of_module(name: str) -> str:
    package = name.partition(".")[0]
    if package in owners.LIBRARIES:
        return LIBRARY
    if name == "__main__" or getattr(sys.modules.get(name), "__file__", None) in sources:
        return PROJECT
    return NUMPY if package == "numpy" else OTHER


def owner_of_class(kind: type) -> str:
    return owner_of_module(str(kind.__module__))


def library_bases(kind: Any) -> List[type]:
    """List the library's classes that one of the project's derives from."""
    return _library_bases(kind)


@functools.lru_cache(maxsize=4096)
def _library_bases(kind: Any) -> List[type]:
    if owner_of_class(kind) != PROJECT or is_a_test(kind):
        return []
    found: List[type] = []
    for base in kind.__bases__:
        inherited = [base] if owner_of_class(base) == LIBRARY else library_bases(base)
        found += [each for each in inherited if each not in found]
    return [base for base in found if not any(base in other.__mro__[1:] for other in found)]


def is_a_test(kind: type) -> bool:
    return any(base.__module__ == "unittest.case" for base in kind.__mro__)


def is_the_library_s(value: Any) -> bool:
    """Tell whether it is an object of the library, or of a class derived from one."""
    kind: Any = type(value)
    return owner_of_class(kind) == LIBRARY or bool(library_bases(kind))


def function_behind(callee: Any) -> Any:
    """Give what runs when it is called."""
    if isinstance(callee, types.MethodType):
        return callee.__func__
    if isinstance(callee, (types.FunctionType, types.BuiltinFunctionType, type)):
        return callee
    method = getattr(type(callee), "__call__", None)  # noqa: B004
    return method if isinstance(method, types.FunctionType) or is_the_library_s(method) else callee


def owner_of_callee(callee: Any) -> str:
    function = function_behind(callee)
    if isinstance(function, type):
        return owner_of_class(function)
    if isinstance(function, types.FunctionType):
        # A wrapper takes on the `__module__` of what it wraps, but keeps its own globals.
        if function.__code__.co_filename in sources:
            return PROJECT
        module = str(function.__globals__.get("__name__"))
        if module.startswith(_HARNESS):
            return OTHER
        if owner_of_module(module) != OTHER:
            return owner_of_module(module)
    if is_the_library_s(callee) or is_the_library_s(function):
        return LIBRARY
    owner = owner_of_module(str(getattr(function, "__module__", type(function).__module__)))
    return OTHER if owner == PROJECT else owner


def projects_function_in(wrapper: Any) -> Optional[types.FunctionType]:
    """Give the first function of the project's under decorators such as tf.function."""
    for _ in range(10):
        if isinstance(wrapper, types.FunctionType) and wrapper.__code__.co_filename in sources:
            return wrapper
        names = ("python_function", "fget", "__func__", "__wrapped__")
        inner = (getattr(wrapper, name, None) for name in names)
        wrapper = next((each for each in inner if each is not None), None)
    return None


def is_a_dtype(value: Any) -> bool:
    return type(value).__name__ == "DType" and is_the_library_s(value)


def is_plain(value: Any) -> bool:
    """Tell whether it is a scalar, or a few of them, as shapes and settings are."""
    if type(value) in (list, tuple):
        return len(value) <= _MOST_PLAIN_ITEMS and all(map(is_plain, value))
    return type(value) in SCALARS or is_a_dtype(value)


def is_a_path(value: Any) -> bool:
    if not isinstance(value, str):
        return isinstance(value, os.PathLike)
    if len(value) > 500 or "\0" in value or not value.strip("./"):
        return False
    folder = os.path.dirname(value)
    if folder.strip("/"):  # and not "/cpu:0"
        return os.path.isdir(folder) or value.startswith(os.environ.get("TMPDIR", "/tmp"))
    return value.endswith(_ENDINGS) or ("." in value and os.path.isfile(value))
