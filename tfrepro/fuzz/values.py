"""Strategies for shapes and tensors. They favour the values at which kernels go wrong."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from hypothesis import strategies as st

from tfrepro.errors import UsageError
from tfrepro.fuzz.ops.op import DTYPES, Array, Shape

_SIDES = (1, 2, 3, 2, 3, 4, 1, 2, 3, 4, 5, 3, 2, 8, 17, 0)
_MOST_ELEMENTS = 72

_TIES = (0, 1, -1, 2, -2, 3)
_PLAIN = (*(n / 4 for n in range(1, 13)), *(-n / 4 for n in range(1, 13)), 0, 0.1, -0.3, 1.7)
_POSITIVE = (1, 0.5, 2, 0.1, 0.25, 0.7, 0.9, 1.5, 3, 5)
_WIDE = (0, 1, -1, 0.5, 6, -7.5, 20, -20, 30, 100, -100, 1e4, -1e4, 1e-3, -1e-3)
_SPECIAL = (0, 1, -1, 2, -3, 0.5, 6, -0.0, math.inf, -math.inf, math.nan)
_GAPS = (0, 1, -1, 2, -3, 0.5, 6, math.nan)
_TAME = (_TIES, _PLAIN, _POSITIVE, _TIES, _PLAIN, (0,), (1,))


def check_dtypes(dtypes: Sequence[str]) -> None:
    for dtype in dtypes or [""]:
        if dtype not in DTYPES:
            raise UsageError(f"{dtype!r} is not a type of the fuzzer: use {', '.join(DTYPES)}.")


@functools.cache
def shapes(min_rank: int = 0, max_rank: int = 4) -> st.SearchStrategy[Shape]:
    """Small shapes, some with an axis of size 0 or 1, or one that is longer than a vector."""
    if not 0 <= min_rank <= max_rank:
        raise UsageError(f"No rank is from {min_rank} to {max_rank}: give 0 <= min <= max.")
    ranks = [
        rank for rank in range(min_rank, max_rank + 1) for _ in range(1 + 2 * (rank in (1, 2)))
    ]

    def decode(choices: bytes) -> Shape:
        rank = ranks[choices[0] % len(ranks)]
        shape = [_SIDES[choice % len(_SIDES)] for choice in choices[1 : 1 + rank]]
        while math.prod(shape) > _MOST_ELEMENTS:
            shape[shape.index(max(shape))] //= 2
        return tuple(shape)

    return _choices(1 + max_rank).map(decode)


def tensors(
    dtype: str = "float32",
    shape: Sequence[int] | st.SearchStrategy[Shape] | None = None,
    *,
    extreme: bool = True,
) -> st.SearchStrategy[Array]:
    """NumPy arrays with ties and zeros. `extreme` adds large values, infinities and NaN."""
    check_dtypes([dtype])
    if shape is None or isinstance(shape, st.SearchStrategy):
        each_shape = shapes() if shape is None else shape
        return each_shape.flatmap(lambda drawn: _tensors(dtype, tuple(drawn), extreme))
    if any(size < 0 for size in shape):
        raise UsageError(f"{list(shape)} is not a shape: no size may be negative.")
    return _tensors(dtype, tuple(shape), extreme)


def trip_counts(most: int = 8) -> st.SearchStrategy[int]:
    """Loop counts from 0 up. Half of them are at most 3."""
    if most < 0:
        raise UsageError(f"A loop cannot have {most} trips: give 0 or more.")
    return st.integers(0, min(3, most)) | st.integers(0, most)


@functools.lru_cache(maxsize=1024)
def _tensors(dtype: str, shape: Shape, extreme: bool) -> st.SearchStrategy[Array]:
    palettes = _palettes(dtype, extreme)

    def decode(choices: bytes) -> Array:
        palette = palettes[choices[0] % len(palettes)]
        return np.reshape(palette[np.frombuffer(choices, "uint8")[1:] % len(palette)], shape)

    return _choices(1 + math.prod(shape)).map(decode)


def _choices(count: int) -> st.SearchStrategy[bytes]:
    """One draw for many choices, since a draw for each would take most of a campaign's time."""
    return st.binary(min_size=count, max_size=count)


@functools.cache
def _palettes(dtype: str, extreme: bool) -> list[Array]:
    palettes: list[Sequence[float]]
    if dtype == "bool":
        palettes = [(0, 1), (0, 1), (0,), (1,)]
    elif dtype.startswith("float"):
        palettes = [*_TAME, *([_WIDE, _SPECIAL, _GAPS] if extreme else [])]
    else:
        limits = np.iinfo(dtype)
        ends = (0, 1, -1, 2, limits.max, limits.min, limits.max - 1, math.isqrt(limits.max) + 1)
        palettes = [_TIES, (1, 2, 3, 5, 7), range(-15, 16), _TIES, (0,), (1,)]
        palettes += [ends] if extreme else []
        palettes = [[each for each in palette if each >= limits.min] for palette in palettes]
    return [np.array(palette, dtype) for palette in palettes]
