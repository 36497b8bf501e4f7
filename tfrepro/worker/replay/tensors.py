"""Describes tensors and arrays, and reads their values."""

import functools
import operator
import sys
from typing import Any, Dict, Optional

from . import sorting

CONCRETE = ("tensor", "array", "list")
_KINDS = {
    "EagerTensor": "tensor",
    "ndarray": "array",
    "Tensor": "symbolic",
    "SymbolicTensor": "symbolic",
    "KerasTensor": "input",
    "SparseTensor": "sparse",
    "ResourceVariable": "variable",
    "Variable": "variable",
    "KerasVariable": "variable",
}
_MOST_ITEMS = 1 << 21
_OVERHEAD = 4096  # bytes of a step


def describe(value: Any) -> Optional[Dict[str, Any]]:
    """Give the kind, shape and type of a tensor or an array, and None for anything else."""
    kind = _KINDS.get(type(value).__name__)
    if kind is None or not (kind == "array" or sorting.is_the_library_s(value)):
        return None
    try:
        shape = [getattr(size, "value", size) for size in value.shape]
    except (ValueError, TypeError, AttributeError):  # its rank is unknown
        return None
    dtype = str(getattr(value.dtype, "name", value.dtype))
    if kind == "array" and value.dtype.kind in "SUO":
        dtype = "string"
    return {"kind": kind, "shape": shape, "dtype": dtype}


def size_to_keep(seen: Optional[Dict[str, Any]]) -> Optional[int]:
    """Estimate the bytes of a value. None if it has none, or is too large to keep."""
    if not seen or seen["kind"] not in (*CONCRETE, "variable") or None in seen["shape"]:
        return None
    items: int = functools.reduce(operator.mul, seen["shape"], 1)
    return _OVERHEAD + 8 * items if items <= _MOST_ITEMS else None


def as_array(value: Any) -> Any:
    """Read a value as an array of numbers or strings, or give None."""
    numpy = sys.modules["numpy"]
    try:
        array = numpy.asarray(value.numpy() if hasattr(value, "numpy") else value)
    except Exception:  # such as a handle, or a variable of a graph
        return None
    if array.dtype.kind == "O":
        return array if all(isinstance(item, (str, bytes)) for item in array.flat) else None
    return None if array.dtype.kind in "mM" or array.dtype.names else array
