"""The fuzzer's types. They go by TensorFlow's names, and this says how NumPy holds each."""

import functools
from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

PRECISE = ("float32", "float64")
HALVES = ("float16", "bfloat16")
FLOATS = PRECISE + HALVES
COMPLEX = ("complex64", "complex128")
FIELDS = PRECISE + COMPLEX  # fine enough for finite differences, and for linear algebra
INEXACT = FLOATS + COMPLEX
INDICES = ("int32", "int64")
SIGNED = (*INDICES, "int8", "int16")
INTEGERS = (*SIGNED, "uint8")
NUMBERS = FLOATS + INTEGERS  # which have an order
BOOL = ("bool",)
STRING = ("string",)
NUMERIC = NUMBERS + BOOL + COMPLEX
DTYPES = NUMERIC + STRING

REAL_OF = dict(zip(COMPLEX, PRECISE, strict=True))
COMPLEX_OF = dict(zip(PRECISE, COMPLEX, strict=True))

# Earlier releases have these types only in part: a cast to bfloat16 truncates, for one.
_SINCE = {"complex64": (1, 13), "complex128": (1, 13), "bfloat16": (2, 12)}
_BFLOAT16 = np.dtype(ml_dtypes.bfloat16)


def offered(dtypes: Sequence[str], release: tuple[int, ...]) -> list[str]:
    """Keep the types that this release can be fuzzed with."""
    return [dtype for dtype in dtypes if release >= _SINCE.get(dtype, ())]


@functools.cache
def numpy_type(dtype: str) -> np.dtype[Any]:
    """Return NumPy's type for one of TensorFlow's. A string is an object of `bytes`."""
    return _BFLOAT16 if dtype == "bfloat16" else np.dtype(object if dtype == "string" else dtype)


@functools.cache
def wide_type(dtype: str) -> np.dtype[Any]:
    """Return the type in which the reference computes."""
    return numpy_type("float64" if dtype in FLOATS else "complex128" if dtype in COMPLEX else dtype)


_NAMES = {numpy_type(dtype): dtype for dtype in DTYPES}


def name_of(value: Array) -> str:
    return _NAMES.get(value.dtype) or value.dtype.name


def widened(value: Array) -> Array:
    return value.astype(wide_type(name_of(value)), copy=False)


@functools.cache
def limits(dtype: str) -> tuple[float, float]:
    """Return the gap between 1 and the next number, and the least number that is not subnormal."""
    found = ml_dtypes.finfo(numpy_type(REAL_OF.get(dtype, dtype)))  # type: ignore[no-untyped-call]
    return float(found.eps), float(found.tiny)


def restored(found: Array, dtype: str) -> Array:
    """Undo what an output of this type goes through on its way to us.

    A lone string comes as NumPy's bytes, and a trial sends bfloat16 as float32.
    """
    if dtype == "string" and found.dtype.kind == "S":
        return found.astype(object)
    if (
        dtype == "bfloat16"
        and found.dtype == "float32"
        and not (found.view("uint32") & 0xFFFF).any()
    ):
        return found.astype(_BFLOAT16)
    return found
