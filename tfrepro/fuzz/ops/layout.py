"""The table of ops that move elements about."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfrepro.fuzz.ops import rules
from tfrepro.fuzz.ops.op import DTYPES, FLOATS, INDICES, NUMBERS, Accuracy, Array, Op, Rule, filled


def _op(name: str, code: str, reference: Callable[..., Any], rule: Rule, **more: Any) -> Op:
    return Op(name, code, reference, rule, more.pop("dtypes", DTYPES), **more)


def _slice(x: Array, begin: list[int], size: list[int]) -> Array:
    ends = [None if n < 0 else start + n for start, n in zip(begin, size, strict=True)]
    return x[tuple(map(slice, begin, ends))]


def _band(x: Array, below: int, above: int) -> Array:
    row, column = np.indices(x.shape[-2:])
    inside = ((below < 0) | (row - column <= below)) & ((above < 0) | (column - row <= above))
    return np.where(inside, x, np.zeros_like(x))


def _diag(x: Array) -> Array:
    return np.where(np.eye(x.shape[-1], dtype=bool), x[..., None], np.zeros_like(x[..., None]))


def _scatter_add(x: Array, updates: Array, indices: list[list[int]]) -> Array:
    total = x.copy()
    np.add.at(total, np.ravel(indices), updates)
    return total


OPS = [
    _op("reshape", "tf.reshape({0}, {shape})", lambda x, shape: x.reshape(shape), rules.reshaping),
    _op(
        "transpose",
        "tf.transpose({0}, {order})",
        lambda x, order: x.transpose(order),
        rules.permutation,
    ),
    _op("expand_dims", "tf.expand_dims({0}, {axis})", np.expand_dims, rules.new_axis),
    _op("squeeze", "tf.squeeze({0}, [{axis}])", np.squeeze, rules.along_axis),
    _op(
        "concat",
        "tf.concat([{0}, {1}], {axis})",
        lambda x, y, axis: np.concatenate([x, y], axis),
        rules.joining,
    ),
    _op(
        "stack",
        "tf.stack([{0}, {1}], {axis})",
        lambda x, y, axis: np.stack([x, y], axis),
        rules.stacking,
    ),
    _op("tile", "tf.tile({0}, {times})", lambda x, times: np.tile(x, times), rules.tiling),
    _op("broadcast_to", "tf.broadcast_to({0}, {shape})", np.broadcast_to, rules.widening),
    _op("reverse", "tf.reverse({0}, [{axis}])", np.flip, rules.along_axis),
    _op(
        "roll",
        "tf.roll({0}, {by}, {axis})",
        lambda x, by, axis: np.roll(x, by, axis),
        rules.shifting,
    ),
    _op(
        "repeat",
        "tf.repeat({0}, {times}, {axis})",
        lambda x, times, axis: np.repeat(x, times, axis),
        rules.repeating,
    ),
    _op("pad", "tf.pad({0}, {widths})", lambda x, widths: np.pad(x, widths), rules.padding),
    _op(
        "mirror_pad",
        "tf.pad({0}, {widths}, {mode})",
        lambda x, widths, mode: np.pad(x, widths, mode.lower()),
        rules.mirroring,
        dtypes=NUMBERS,
        defined=filled,
    ),
    _op("slice", "tf.slice({0}, {begin}, {size})", _slice, rules.window),
    _op(
        "strided_slice",
        "{0}[..., {start}:{stop}:{step}]",
        lambda x, start, stop, step: x[..., start:stop:step],
        rules.striding,
    ),
    _op("index", "{0}[{row}]", lambda x, row: x[row], rules.ranked(1, row=[0, -1, 1])),
    _op(
        "gather", "tf.gather({0}, {indices}, axis={axis})", np.take, rules.gathering, defined=filled
    ),
    _op(
        "gather_nd",
        "tf.gather_nd({0}, {indices})",
        lambda x, indices: x[np.ravel(indices)],
        rules.gathering_rows,
        defined=filled,
    ),
    _op(
        "tensor_scatter_nd_add",
        "tf.tensor_scatter_nd_add({0}, {indices}, {1})",
        _scatter_add,
        rules.scattering,
        dtypes=FLOATS + INDICES,
        accuracy=Accuracy.SUMMED,
        defined=filled,
    ),
    _op(
        "one_hot",
        "tf.one_hot({0}, {depth})",
        lambda x, depth: x[..., None] == np.arange(depth),
        rules.ranked(0, 3, depth=[2, 3, 1]),
        dtypes=INDICES,
        result="float32",
    ),
    _op(
        "band_part",
        "tf.linalg.band_part({0}, {below}, {above})",
        _band,
        rules.ranked(2, below=[0, -1, 1], above=[0, -1, 1]),
        defined=filled,
    ),
    _op("diag", "tf.linalg.diag({0})", _diag, rules.ranked(1, 3)),
    _op("diag_part", "tf.linalg.diag_part({0})", lambda x: x.diagonal(0, -2, -1), rules.square),
    _op("shape", "tf.shape({0})", np.shape, rules.unary, result="int32"),
    _op("size", "tf.size({0})", np.size, rules.unary, result="int32"),
]
