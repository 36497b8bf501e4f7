"""The table of ops that move elements about."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfrepro.fuzz.dtypes import (
    COMPLEX,
    DTYPES,
    FIELDS,
    INDICES,
    NUMBERS,
    NUMERIC,
)
from tfrepro.fuzz.ops import rules
from tfrepro.fuzz.ops.op import (
    Array,
    Attributes,
    Op,
    Operands,
    Rule,
    filled,
    require,
)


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


def _diagonal_of(pick: Operands) -> Attributes:
    *batch, rows, columns = pick.first(2, 3)
    k = pick.integer(1 - max(rows, 1), max(columns, 1) - 1)
    pick.shaped([*batch, min(rows + min(k, 0), columns - max(k, 0))])
    return {"k": k}


def _set_diag(x: Array, diagonal: Array, k: int) -> Array:
    require(diagonal.shape == x.diagonal(k, -2, -1).shape)
    result = x.copy()
    result[..., np.eye(x.shape[-2], x.shape[-1], k, bool)] = diagonal
    return result


def _filling(pick: Operands) -> Attributes:
    attributes = rules.padding(pick)
    pick.shaped([])
    return attributes


def _sequences(pick: Operands) -> Attributes:
    rows, columns, *_ = pick.first(2)
    return {"lengths": [pick.integer(0, columns) for _ in range(rows)]}


def _reverse_sequence(x: Array, lengths: list[int]) -> Array:
    require(max(lengths) <= x.shape[1])
    pairs = zip(x, lengths, strict=True)
    return np.stack([np.concatenate([row[:n][::-1], row[n:]]) for row, n in pairs])


def _splitting(pick: Operands) -> Attributes:
    shape = pick.first(1)
    axis = rules.any_axis(pick, len(shape))
    return {"axis": axis, "size": pick.integer(0, shape[axis])}


def _split(x: Array, axis: int, size: int) -> Array:
    require(size <= x.shape[axis])
    return np.split(x, [size], axis)[1]


def _unstacking(pick: Operands) -> Attributes:
    shape = pick.first(1)
    axis = rules.any_axis(pick, len(shape))
    return {"axis": axis, "count": shape[axis]}


def _unstack(x: Array, axis: int, count: int) -> Any:
    require(count > 0 and count == x.shape[axis])
    return np.take(x, -1, axis)


def _space_to_depth(x: Array) -> Array:
    images, rows, columns, depth = x.shape
    blocks = x.reshape(images, rows // 2, 2, columns // 2, 2, depth)
    return blocks.swapaxes(2, 3).reshape(images, rows // 2, columns // 2, 4 * depth)


def _depth_to_space(x: Array) -> Array:
    images, rows, columns, depth = x.shape
    blocks = x.reshape(images, rows, columns, 2, 2, depth // 4)
    return blocks.swapaxes(2, 3).reshape(images, 2 * rows, 2 * columns, depth // 4)


def _blocking(pick: Operands) -> Attributes:
    block, before = pick.integer(1, 3), pick.integer(0, 1)
    return {"block": block, "ends": [before, -(pick.first(2)[1] + before) % block]}


def _space_to_batch(x: Array, block: int, ends: list[int]) -> Array:
    x = np.pad(x, [(0, 0), ends, *[(0, 0)] * (x.ndim - 2)])
    return np.concatenate([x[:, start::block] for start in range(block)])


def _unblocking(pick: Operands) -> Attributes:
    rows = pick.first(2)[0]
    return {
        "block": pick.one_of([n for n in (1, 2, 3) if not rows % n]),
        "crop": pick.integer(0, 1),
    }


def _batch_to_space(x: Array, block: int, crop: int) -> Array:
    woven = np.stack(np.split(x, block), 2)
    return woven.reshape(len(woven), -1, *x.shape[2:])[:, crop:]


def _image_of(*shape: int) -> Rule:
    def rule(pick: Operands) -> Attributes:
        pick.shaped([size * pick.integer(1, 2) for size in shape])
        return {}

    return rule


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
    _op(
        "pad",
        "tf.pad({0}, {widths})",
        lambda x, widths: np.pad(x, widths),
        rules.padding,
        dtypes=NUMERIC,
    ),
    _op(
        "mirror_pad",
        "tf.pad({0}, {widths}, {mode})",
        lambda x, widths, mode: np.pad(x, widths, mode.lower()),
        rules.mirroring,
        dtypes=NUMBERS + COMPLEX,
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
        dtypes=NUMERIC,
        defined=filled,
    ),
    _op("diag", "tf.linalg.diag({0})", _diag, rules.ranked(1, 3), dtypes=NUMERIC),
    _op(
        "diag_part",
        "tf.linalg.diag_part({0})",
        lambda x: x.diagonal(0, -2, -1),
        rules.square,
        dtypes=NUMERIC,
    ),
    _op(
        "set_diag",
        "tf.linalg.set_diag({0}, {1}, k={k})",
        _set_diag,
        _diagonal_of,
        dtypes=NUMERIC,
        defined=filled,
        since=(2, 2),
    ),
    _op(
        "tensor_diag",
        "tf.linalg.tensor_diag({0})",
        np.diag,
        rules.ranked(1, 1),
        dtypes=FIELDS + INDICES,
    ),
    _op(
        "pad_with",
        "tf.pad({0}, {widths}, constant_values={1})",
        lambda x, value, widths: np.pad(x, widths, constant_values=value),
        _filling,
        dtypes=NUMERIC,
        kin="pad",
        since=(1, 13),
    ),
    _op(
        "fill",
        "tf.fill({shape}, {0})",
        lambda x, shape: np.broadcast_to(x, shape),
        rules.ranked(0, 0, shape=[[2], [1, 3], [2, 0]]),
    ),
    _op(
        "reverse_sequence",
        "tf.reverse_sequence({0}, {lengths}, 1, 0)",
        _reverse_sequence,
        _sequences,
        dtypes=NUMERIC,
        defined=filled,
    ),
    _op("split", "tf.split({0}, [{size}, -1], {axis})[1]", _split, _splitting, since=(1, 13)),
    _op("unstack", "tf.unstack({0}, {count}, {axis})[-1]", _unstack, _unstacking),
    _op("space_to_depth", "tf.nn.space_to_depth({0}, 2)", _space_to_depth, _image_of(1, 2, 2, 1)),
    _op("depth_to_space", "tf.nn.depth_to_space({0}, 2)", _depth_to_space, _image_of(1, 1, 1, 4)),
    _op(
        "space_to_batch",
        "tf.space_to_batch_nd({0}, [{block}], [{ends}])",
        _space_to_batch,
        _blocking,
        dtypes=NUMBERS,
        defined=filled,
    ),
    _op(
        "batch_to_space",
        "tf.batch_to_space({0}, [{block}], [[{crop}, 0]])",
        _batch_to_space,
        _unblocking,
        dtypes=NUMBERS,
        defined=filled,
        since=(2, 0),
    ),
    _op(
        "sequence_mask",
        "tf.sequence_mask({0}, {length})",
        lambda x, length: np.arange(length) < x[..., None],
        rules.ranked(1, 3, length=[1, 3, 4]),
        dtypes=("int32",),
        result="bool",
        since=(1, 13),
    ),
    _op("shape", "tf.shape({0})", np.shape, rules.unary, result="int32"),
    _op("size", "tf.size({0})", np.size, rules.unary, result="int32"),
]
