"""The table of ops that read or write at indices."""

import functools
from typing import Any

import numpy as np

from tfrepro.fuzz.dtypes import (
    DTYPES,
    FIELDS,
    INDICES,
    INEXACT,
    NUMERIC,
    PRECISE,
)
from tfrepro.fuzz.ops import rules
from tfrepro.fuzz.ops.op import (
    EXACT,
    SUMMED,
    Array,
    Attributes,
    Op,
    Operands,
    filled,
    regular,
    require,
)


def _scatter(combine: np.ufunc, x: Array, updates: Array, indices: list[list[int]]) -> Array:
    require(updates.shape == (len(indices), *x.shape[1:]))
    result = x.copy()
    combine.at(result, np.ravel(indices), updates)
    return result


def _scatter_op(
    name: str, combine: np.ufunc, dtypes: tuple[str, ...], *how: Any, **more: Any
) -> Op:
    code = f"tf.tensor_scatter_nd_{name}({{0}}, {{indices}}, {{1}})"
    reference = functools.partial(_scatter, combine)
    return Op(f"tensor_scatter_nd_{name}", code, reference, rules.scattering, dtypes, *how, **more)


def _update(x: Array, updates: Array, indices: list[list[int]]) -> Array:
    require(len(np.unique(indices)) == len(indices))  # the order of the writes is left open
    require(updates.shape == (len(indices), *x.shape[1:]))
    result = x.copy()
    result[np.ravel(indices)] = updates
    return result


def _spreading(pick: Operands) -> Attributes:
    rows, *rest = pick.first(1, 3)
    return {"indices": [[pick.integer(0, 2)] for _ in range(rows)], "shape": [3, *rest]}


def _per_row(pick: Operands) -> Attributes:
    rows, columns, *_ = pick.first(2)
    count = pick.integer(1, 2)
    return {
        "indices": [
            [pick.integer(0, max(columns - 1, 0)) for _ in range(count)] for _ in range(rows)
        ]
    }


def _batch_gather(x: Array, indices: list[list[int]]) -> Array:
    return np.stack([row[index] for row, index in zip(x, indices, strict=True)])


def _masking(pick: Operands) -> Attributes:
    shape = pick.first(1)
    axis = pick.integer(0, len(shape) - 1)
    return {"mask": [pick.one_of([True, True, False]) for _ in range(shape[axis])], "axis": axis}


def _masked(x: Array, mask: list[bool], axis: int) -> Array:
    require(len(mask) == x.shape[axis])
    return x.compress(mask, axis)


def _parts(pick: Operands) -> Attributes:
    return {"parts": [pick.integer(0, 1) for _ in range(pick.first(1)[0])]}


def _stitching(pick: Operands) -> Attributes:
    shape = pick.first(1)
    pick.shaped(shape)
    return {"evens": list(range(0, 2 * shape[0], 2)), "odds": list(range(1, 2 * shape[0], 2))}


def _stitch(x: Array, y: Array, evens: list[int], odds: list[int]) -> Array:
    result = np.concatenate([x, y])
    require(len(x) == len(y) == len(evens))
    result[evens], result[odds] = x, y
    return result


def _lookup(x: Array, indices: list[list[int]]) -> Any:
    rows = x[np.ravel(indices)]
    return (rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1))[:, None]


def _embeddings(pick: Operands) -> Attributes:
    return {"indices": [[index] for index in rules.any_indices(pick, pick.first(2, 2)[0])]}


OPS = [
    _scatter_op("add", np.add, INEXACT + INDICES, SUMMED, filled),
    _scatter_op("sub", np.subtract, INEXACT + INDICES, SUMMED, filled),
    _scatter_op("max", np.maximum, PRECISE + INDICES, EXACT, regular, kin="tensor_scatter_nd_max"),
    _scatter_op("min", np.minimum, PRECISE + INDICES, EXACT, regular, kin="tensor_scatter_nd_max"),
    Op(
        "tensor_scatter_nd_update",
        "tf.tensor_scatter_nd_update({0}, {indices}, {1})",
        _update,
        rules.scattering,
        INEXACT + INDICES,
        defined=filled,
    ),
    Op(
        "scatter_nd",
        "tf.scatter_nd({indices}, {0}, {shape})",
        lambda x, indices, shape: _scatter(np.add, np.zeros(shape, x.dtype), x, indices),
        _spreading,
        FIELDS + INDICES,
        SUMMED,
        filled,
    ),
    Op(
        "batch_gather",
        "tf.gather({0}, {indices}, batch_dims=1)",
        _batch_gather,
        _per_row,
        DTYPES,
        defined=filled,
        since=(2, 0),
    ),
    Op(
        "boolean_mask",
        "tf.boolean_mask({0}, {mask}, axis={axis})",
        _masked,
        _masking,
        DTYPES,
        defined=lambda x, mask, axis: mask,
        since=(1, 13),
    ),
    Op(
        "dynamic_partition",
        "tf.dynamic_partition({0}, {parts}, 2)[1]",
        lambda x, parts: x[np.array(parts, bool)],
        _parts,
        DTYPES,
        defined=filled,
    ),
    Op(
        "dynamic_stitch",
        "tf.dynamic_stitch([{evens}, {odds}], [{0}, {1}])",
        _stitch,
        _stitching,
        NUMERIC,
        defined=filled,
    ),
    Op(
        "embedding_lookup",
        "tf.nn.embedding_lookup({0}, {indices}, max_norm=1.0)",
        _lookup,
        _embeddings,
        PRECISE,
        SUMMED,
        regular,
        since=(1, 13),
    ),
]
