"""Strategies for shapes and tensors. They favour the values at which kernels go wrong."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from hypothesis import strategies as st

from tfrepro.errors import UsageError
from tfrepro.fuzz.dtypes import COMPLEX, DTYPES, FLOATS, numpy_type
from tfrepro.fuzz.ops.op import Array, Palette, Shape

_SIDES = (1, 2, 3, 2, 3, 4, 1, 2, 3, 4, 5, 3, 2, 8, 17, 0)
_MOST_ELEMENTS = 72

_TIES = (0, 1, -1, 2, -2, 3)
_PLAIN = (*(n / 4 for n in range(1, 13)), *(-n / 4 for n in range(1, 13)), 0, 0.1, -0.3, 1.7)
_POSITIVE = (1, 0.5, 2, 0.1, 0.25, 0.7, 0.9, 1.5, 3, 5)
_WIDE = (0, 1, -1, 0.5, 6, -7.5, 20, -20, 30, 100, -100, 1e4, -1e4, 1e-3, -1e-3)
_SPECIAL = (0, 1, -1, 2, -3, 0.5, 6, -0.0, math.inf, -math.inf, math.nan)
_INFINITIES = (0.5, -3, 2, 1, -1, 0, -0.0, math.inf, -math.inf)
_PRIMES = (1, 2, 3, 5, 7)
_GAPS = (0, 1, -1, 2, -3, 0.5, 6, math.nan)
_TAME = (_TIES, _PLAIN, _POSITIVE, _TIES, _PLAIN, (0,), (1,))
_AXES = (0, 1, -1, 1j, -1j, 2, 1 + 1j, 1 - 1j)
_SPREAD = tuple(
    complex(re, im) for re in (0.5, -0.75, 1.25, -2, 0.1) for im in (0.25, -1, 1.5, -0.3)
)
_FAR = (0, 1, -1j, 6 - 7.5j, -20 + 1j, 1e-3 + 30j, 100 - 100j, -1e4, 1e-3 - 1e-3j)
_WORDS = ("", "a", "b", "ab", "A b", " a ", "a,b", ",", "aa,,B", "\tb\n", "abc abc")
_FOREIGN = ("", "a", "é", "É é", "日本", "a😀", "ж,a")
_NUMERALS = ("0", "1", "-1", "12", "007", "-30", "2147483647")


def check_dtypes(dtypes: Sequence[str]) -> None:
    for dtype in dtypes or [""]:
        if dtype not in DTYPES:
            raise UsageError(f"{dtype!r} is not a type of the fuzzer: use {', '.join(DTYPES)}.")


@functools.cache
def shapes(min_rank: int = 0, max_rank: int = 4) -> st.SearchStrategy[Shape]:
    """Draw small shapes, some with an axis of size 0 or 1, or one that is longer than a vector."""
    if not 0 <= min_rank <= max_rank:
        raise UsageError(f"No rank is from {min_rank} to {max_rank}: give 0 <= min <= max.")
    return _choices(1 + max_rank).map(lambda drawn: shape_from(drawn, min_rank, max_rank))


def tensors(
    dtype: str = "float32",
    shape: Sequence[int] | st.SearchStrategy[Shape] | None = None,
    *,
    extreme: bool = True,
) -> st.SearchStrategy[Array]:
    """Draw NumPy arrays with ties and zeros. `extreme` adds large values, infinities and NaN.

    Complex numbers are always finite, and strings are objects of `bytes`.
    """
    check_dtypes([dtype])
    if shape is None or isinstance(shape, st.SearchStrategy):
        each_shape = shapes() if shape is None else shape
        return each_shape.flatmap(lambda drawn: _tensors(dtype, tuple(drawn), extreme))
    if any(size < 0 for size in shape):
        raise UsageError(f"{list(shape)} is not a shape: no size may be negative.")
    return _tensors(dtype, tuple(shape), extreme)


def trip_counts(most: int = 8) -> st.SearchStrategy[int]:
    """Draw loop counts from 0 up. Half of them are at most 3."""
    if most < 0:
        raise UsageError(f"A loop cannot have {most} trips: give 0 or more.")
    return st.integers(0, min(3, most)) | st.integers(0, most)


def tensor_from(
    choices: bytes, dtype: str, shape: Shape, *, extreme: bool, among: Palette = ()
) -> Array:
    """Make an array from drawn bytes.

    The first choice picks a palette, unless `among` is one, and the others pick elements.
    """
    palettes = _palettes(dtype, extreme, among)
    palette = palettes[choices[0] % len(palettes)]
    return np.reshape(palette[np.frombuffer(choices, "uint8")[1:] % len(palette)], shape)


def shape_from(choices: bytes, min_rank: int, max_rank: int) -> Shape:
    """Make a shape from drawn bytes.

    The first choice picks the rank, and `max_rank` more pick the sizes.
    """
    ranks: list[int] = []
    for rank in range(min_rank, max_rank + 1):
        weight = 3 if rank in (1, 2) else 1
        ranks += [rank] * weight
    rank = ranks[choices[0] % len(ranks)]
    shape = [_SIDES[choice % len(_SIDES)] for choice in choices[1 : 1 + rank]]
    while math.prod(shape) > _MOST_ELEMENTS:
        shape[shape.index(max(shape))] //= 2
    return tuple(shape)


def usual_palettes(dtype: str) -> list[Palette]:
    """Give sets of everyday values. An op that refuses one set may take another."""
    if dtype == "string":
        return [_encoded(_WORDS), _encoded(_NUMERALS[:-1])]
    if dtype in COMPLEX:
        return [_SPREAD, _AXES]
    if dtype in FLOATS:
        return [_PLAIN, _POSITIVE, _TIES]
    if dtype == "bool":
        return [(0, 1)]
    return [_fitting(range(-15, 16), dtype), _PRIMES]


def special_palettes(dtype: str) -> list[Palette]:
    """Give sets of the values at which kernels go wrong, each with a few plain ones first."""
    if dtype == "string":
        return [_encoded(_FOREIGN)]
    if dtype in COMPLEX:
        return [(0.5 + 1j, *_AXES), (0.5 + 1j, *_FAR)]
    if dtype in FLOATS:
        return [(0.25, *_WIDE), _INFINITIES, (0.25, *_GAPS), (math.nan,)]
    return [] if dtype == "bool" else [_fitting((3, *_ends(dtype)), dtype)]


def _encoded(texts: Sequence[str]) -> Palette:
    return tuple(text.encode() for text in texts)


def _ends(dtype: str) -> Palette:
    limits = np.iinfo(dtype)
    return (0, 1, -1, 2, limits.max, limits.min, limits.max - 1, math.isqrt(limits.max) + 1)


def _fitting(integers: Sequence[int], dtype: str) -> Palette:
    return tuple(integer for integer in integers if integer >= np.iinfo(dtype).min)


@functools.lru_cache(maxsize=1024)
def _tensors(dtype: str, shape: Shape, extreme: bool) -> st.SearchStrategy[Array]:
    choices = _choices(1 + math.prod(shape))
    return choices.map(lambda drawn: tensor_from(drawn, dtype, shape, extreme=extreme))


def _choices(count: int) -> st.SearchStrategy[bytes]:
    """Draw many choices at once, since a draw for each would take most of a campaign's time."""
    return st.binary(min_size=count, max_size=count)


@functools.cache
def _palettes(dtype: str, extreme: bool, among: Palette) -> list[Array]:
    palettes: list[Sequence[Any]]
    if among:
        palettes = [among]
    elif dtype == "string":
        texts = (_WORDS, _FOREIGN, _WORDS, _NUMERALS, ("",))
        palettes = [_encoded(palette) for palette in texts]
    elif dtype in COMPLEX:
        palettes = [_AXES, _SPREAD, _SPREAD, _SPREAD, _PLAIN, (0,), (1,), *[_FAR][:extreme]]
    elif dtype == "bool":
        palettes = [(0, 1), (0, 1), (0,), (1,)]
    elif dtype in FLOATS:
        palettes = [*_TAME, *([_WIDE, _SPECIAL, _GAPS] if extreme else [])]
    else:
        palettes = [_TIES, _PRIMES, range(-15, 16), _TIES, (0,), (1,)]
        palettes += [_ends(dtype)] if extreme else []
        palettes = [_fitting(palette, dtype) for palette in palettes]
    return [np.array(palette, numpy_type(dtype)) for palette in palettes]
