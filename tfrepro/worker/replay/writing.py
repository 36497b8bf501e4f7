"""Writes a live value as code: the step that gave it, a literal, or a definition to carry.

These calls in the code are for the host to resolve:

    _library("keras.layers", "Dense")   a name to import
    _either(_v7, 3)                     a plain value that step 7 probably gave
    _super(_v7)                         super() for that object
    _unknown("pandas.Timestamp")        a value that has no code
"""

import enum
import functools
import glob
import math
import os
import sys
import types
from typing import Any, Dict, List, Optional, Tuple

from . import definitions, sorting, steps, tensors
from .steps import Code, Step

_MOST_ITEMS, _DEEPEST = 300, 8
_LONGEST_SHAPE = 6  # a longer list of integers is data

_paths: Dict[str, Step] = {}


def library_name(module: str, name: str = "") -> Code:
    return Code(f"_library({module!r}, {name!r})")


class Writer:
    """Writes the values of one expression, and collects the steps that they refer to."""

    def __init__(self, *, follows_plain_values: bool = False) -> None:
        """With `follows_plain_values`, a number that a step gave is always that step."""
        self.refs: List[Step] = []
        self._follows = follows_plain_values

    def code(self, text: str) -> Code:
        return Code(text, self.refs)

    def use(self, code: Code) -> str:
        self.refs += code.refs
        return code.text

    def write(self, value: Any, *, is_constant: bool = False) -> str:
        try:
            return self._literal(value, 0, False) if is_constant else self._write(value, 0)
        except Exception:  # the program must run on, whatever its objects do when looked at
            return _unknown(value)

    def _write(self, value: Any, depth: int) -> str:
        known = steps.code_of(value)
        if known and (self._follows or not sorting.is_plain(value) or _names_a_file(value, known)):
            return self.use(known)
        if depth > _DEEPEST:
            return _unknown(value)
        literal = self._literal(value, depth, True)
        return f"_either({self.use(known)}, {literal})" if known else literal

    def _literal(self, value: Any, depth: int, may_be_known: bool) -> str:
        def inner(item: Any) -> str:
            return self._write(item, depth + 1) if may_be_known else self._literal(item, 0, False)

        if sorting.is_a_path(value):
            return self.use(_path(os.fspath(value)).name)
        if type(value) in sorting.SCALARS:
            return _scalar(value)
        if isinstance(value, slice):
            return f"slice({inner(value.start)}, {inner(value.stop)}, {inner(value.step)})"
        data = _as_data(value)
        if data:
            return self.use(data.name)
        if isinstance(value, (list, tuple, set, frozenset, dict)) and len(value) <= _MOST_ITEMS:
            if isinstance(value, dict):
                keys = [key for key in value if not str(key).startswith("__")]  # as in globals()
                return "{" + ", ".join(f"{inner(key)}: {inner(value[key])}" for key in keys) + "}"
            items = "".join(f"{inner(item)}, " for item in value)
            return f"({items})" if isinstance(value, tuple) else f"[{items}]"
        if isinstance(value, functools.partial):
            arguments = self.arguments((value.func, *value.args), value.keywords)
            return f"{library_name('functools', 'partial').text}({arguments})"
        return self._object(value)

    def _object(self, value: Any) -> str:
        numpy = sys.modules.get("numpy")
        if sorting.is_a_dtype(value):
            return library_name("tensorflow", value.name).text
        if numpy and isinstance(value, numpy.dtype):
            return repr(value.name)
        if numpy and isinstance(value, numpy.generic):
            return f"{library_name('numpy', type(value).__name__).text}({_scalar(value.item())})"
        if isinstance(value, enum.Enum):
            return self.write(value.value)
        if isinstance(value, range):
            return repr(value)
        if type(value).__name__ == "TensorShape":
            return f"{library_name('tensorflow', 'TensorShape').text}({value.as_list()})"
        if sorting.is_a_test(type(value)):
            return _test_case(value)
        defined = definitions.definition_of(value, Writer)
        if defined:
            return self.use(defined)
        if isinstance(value, types.MethodType):
            return f"{self.write(value.__self__)}.{value.__name__}"
        return _by_name(value) or _unknown(value)

    def arguments(self, args: Any, kwargs: Dict[str, Any], constants: Any = ()) -> str:
        written = [self.write(value, is_constant=at in constants) for at, value in enumerate(args)]
        for name, value in kwargs.items():
            text = self.write(value, is_constant=name in constants)
            written.append(f"{name}={text}" if name.isidentifier() else f"**{{{name!r}: {text}}}")
        return ", ".join(written)


def _names_a_file(value: Any, known: Code) -> bool:
    """Tell a path, or a text that a call has made of one, as a checkpoint's `save` does."""
    given = [ref for step in known.refs if step.code for ref in step.code.refs]
    return sorting.is_a_path(value) or (
        isinstance(value, str) and any(ref.kind == "path" for ref in given)
    )


def _scalar(value: Any) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return f"float({str(value)!r})"
    text = "..." if value is Ellipsis else repr(value)
    return f"({text})" if isinstance(value, (int, float)) else text


def _unknown(value: Any) -> str:
    kind: Any = value if isinstance(value, type) else type(value)
    if isinstance(value, (types.FunctionType, types.BuiltinFunctionType)):
        kind = value
    return f"_unknown({f'{kind.__module__}.{kind.__name__}'!r})"


def _test_case(case: Any) -> str:
    is_tensorflow_s = any(
        sorting.owner_of_class(base) == sorting.LIBRARY for base in type(case).mro()
    )
    module = "tensorflow.test" if is_tensorflow_s else "unittest"
    return f"{library_name(module, 'TestCase').text}()"


def _by_name(value: Any) -> Optional[str]:
    """Name a module, class or function of the library, of NumPy or of Python itself."""
    if isinstance(value, types.ModuleType):
        module, name = value.__name__, ""
    else:
        name = getattr(value, "__name__", "")
        module = getattr(value, "__module__", None) or type(value).__module__
        exported = _exported_name(value)
        if exported:
            return library_name(*exported).text
        if getattr(sys.modules.get(module), name, None) is not value:
            return None
    if module == "builtins":
        return name
    is_available = sorting.owner_of_module(module) in (sorting.LIBRARY, sorting.NUMPY)
    if is_available or module in ("math", "copy", "pickle", "json", "functools", "itertools"):
        return library_name(module, name).text
    return None


def _exported_name(value: Any) -> Optional[Tuple[str, str]]:
    own = getattr(value, "__dict__", {})
    for attribute, prefix in [
        ("_api_export_path", "tensorflow."),
        ("_keras_api_names", "tensorflow."),
        ("_tf_api_names", "tensorflow."),
    ]:
        paths = own.get(attribute)
        if paths:
            path = prefix + (paths if isinstance(paths, str) else paths[0])
            module, _, name = path.rpartition(".")
            return module, name
    return None


def _path(path: str) -> Step:
    """Make up a file's name. Its ending stays, since that can choose a format."""
    path = os.path.normpath(path)
    if path not in _paths:
        name = os.path.basename(path)
        ending = ".weights.h5" if name.endswith(".weights.h5") else os.path.splitext(name)[1]
        step = Step("path", Code(repr(f"file{len(_paths) + 1}{ending}")))
        step.scope, step.within = steps.program, ()
        if glob.glob(os.path.join(path, "*")) or any(map(_has_content, glob.glob(path))):
            step.facts["original"] = os.path.relpath(path)
        _paths[path] = step
    return _paths[path]


def _has_content(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0


def dataset_like(dataset: Any) -> Optional[Code]:
    """Write a dataset of one made-up element, with the same structure, shapes and types."""
    writer = Writer()

    def element(spec: Any) -> str:
        if isinstance(spec, dict):
            return "{" + ", ".join(f"{key!r}: {element(spec[key])}" for key in spec) + "}"
        if isinstance(spec, tuple):
            return "(" + "".join(f"{element(item)}, " for item in spec) + ")"
        step = Step("data", None)
        step.scope, step.within = steps.program, ()
        step.seen = {"kind": "tensor", "shape": spec.shape.as_list(), "dtype": spec.dtype.name}
        return writer.use(step.name)

    try:
        made_up = element(dataset.element_spec)
    except (AttributeError, ValueError):  # of an unknown rank, or no tensor
        return None
    return writer.code(f"{library_name('tensorflow.data', 'Dataset').text}.from_tensors({made_up})")


def _as_data(value: Any) -> Optional[Step]:
    """Make a step of values that no step gave: an array, a table, or a list of data."""
    seen = tensors.describe(value)
    if seen is None:
        is_a_list = isinstance(value, (list, tuple)) and _is_data(value)
        if not (is_a_list or sorting.owner_of_class(type(value)) == sorting.OTHER):
            return None
        if not is_a_list and not (hasattr(value, "__array__") and hasattr(value, "shape")):
            return None
        value = tensors.as_array(value)
        seen = tensors.describe(value)
        if seen is None:
            return None
        seen["kind"] = "list" if is_a_list else "array"
    step = Step("data", None)
    step.seen = seen
    if tensors.size_to_keep(seen):
        step.value = value.copy() if seen["kind"] == "array" else value  # it may be refilled
    return step


def _is_data(items: Any) -> bool:
    """Tell a list of measurements or texts from a shape, or from a list of settings."""
    leaves, rank = list(items), 1
    while leaves and all(type(leaf) in (list, tuple) for leaf in leaves):
        if len(set(map(len, leaves))) > 1:
            return False
        leaves, rank = [item for leaf in leaves for item in leaf], rank + 1
    kinds = set(map(type, leaves))
    if kinds in ({float}, {float, int}):
        return len(leaves) > 1
    return kinds in ({int}, {str}, {bytes}, {bool}) and len(leaves) > _LONGEST_SHAPE + 2 * (
        rank > 1
    )
