"""The table of matrix and image ops."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tfrepro.fuzz.ops import rules
from tfrepro.fuzz.ops.op import (
    FLOATS,
    INDICES,
    PRECISE,
    Accuracy,
    Array,
    Op,
    both,
    filled,
    finite,
)

SUMMED, NORMWISE = Accuracy.SUMMED, Accuracy.NORMWISE
_STRIDES = "[1, {stride}, {stride}, 1], {padding}"
_POOL = "({0}, [1, {height}, {width}, 1], " + _STRIDES + ")"


def _matmul(x: Array, y: Array, flip_a: bool = False, flip_b: bool = False) -> Any:
    x, y = (each.swapaxes(-1, -2) if flip else each for each, flip in ((x, flip_a), (y, flip_b)))
    return np.einsum("...ij,...jk->...ik", x, y)  # BLAS may skip a zero, and so lose a NaN


def _invertible(x: Array, *others: Array) -> bool:
    return filled(x) and finite(x, *others) and bool((np.linalg.cond(x) < 1e3).all())


def _windows(x: Array, height: int, width: int, stride: int, padding: str, fill: float) -> Array:
    """Axes: image, row, column, channel, and the window's row and column."""
    if padding == "SAME":
        sides = zip(x.shape[1:3], (height, width), strict=True)
        extra = [max(0, (-(-side // stride) - 1) * stride + size - side) for side, size in sides]
        widths = [(0, 0), *((each // 2, each - each // 2) for each in extra), (0, 0)]
        x = np.pad(x, widths, constant_values=fill)
    windows: Array = sliding_window_view(x, (height, width), axis=(1, 2))
    return windows[:, ::stride, ::stride]


def _conv2d(x: Array, kernel: Array, stride: int, padding: str) -> Any:
    windows = _windows(x, kernel.shape[0], kernel.shape[1], stride, padding, 0)
    return np.einsum("nrcihw,hwio->nrco", windows, kernel)


def _depthwise(x: Array, kernel: Array, stride: int, padding: str) -> Any:
    windows = _windows(x, kernel.shape[0], kernel.shape[1], stride, padding, 0)
    each = np.einsum("nrcihw,hwio->nrcio", windows, kernel)
    return each.reshape(*each.shape[:3], -1)


def _bilinear(x: Array, size: list[int]) -> Array:
    for axis, new in zip((-3, -2), size, strict=True):
        old = x.shape[axis]
        centres = np.clip((np.arange(new) + 0.5) * old / new - 0.5, 0, old - 1)
        before, after = (np.take(x, f(centres).astype(int), axis) for f in (np.floor, np.ceil))
        x = before + (after - before) * (centres % 1).reshape(-1, *[1] * (-1 - axis))
    return x


OPS = [
    Op(
        "matmul",
        "tf.matmul({0}, {1}, {flip_a}, {flip_b})",
        _matmul,
        rules.product,
        FLOATS + INDICES,
        SUMMED,
    ),
    Op(
        "tensordot",
        "tf.tensordot({0}, {1}, 1)",
        lambda x, y: np.einsum("...i,ij->...j", x, y),
        rules.contraction,
        PRECISE,
        SUMMED,
    ),
    Op(
        "einsum",
        'tf.einsum("...i,ij->...j", {0}, {1})',
        lambda x, y: np.einsum("...i,ij->...j", x, y),
        rules.contraction,
        PRECISE,
        SUMMED,
    ),
    Op("bias_add", "tf.nn.bias_add({0}, {1})", np.add, rules.bias, FLOATS + INDICES, SUMMED),
    Op(
        "trace",
        "tf.linalg.trace({0})",
        lambda x: np.trace(x, 0, -2, -1),
        rules.square,
        FLOATS + INDICES,
        SUMMED,
    ),
    Op("det", "tf.linalg.det({0})", np.linalg.det, rules.square, PRECISE, NORMWISE, finite),
    Op("inv", "tf.linalg.inv({0})", np.linalg.inv, rules.square, PRECISE, NORMWISE, _invertible),
    Op(
        "solve",
        "tf.linalg.solve({0}, {1})",
        np.linalg.solve,
        rules.system,
        PRECISE,
        NORMWISE,
        _invertible,
    ),
    Op(
        "conv2d",
        "tf.nn.conv2d({0}, {1}, " + _STRIDES + ")",
        _conv2d,
        rules.convolution,
        PRECISE,
        SUMMED,
        both(filled, finite),
    ),
    Op(
        "depthwise_conv2d",
        "tf.nn.depthwise_conv2d({0}, {1}, " + _STRIDES + ")",
        _depthwise,
        rules.convolution,
        PRECISE,
        SUMMED,
        both(filled, finite),
    ),
    Op(
        "max_pool",
        "tf.nn.max_pool" + _POOL,
        lambda x, **how: _windows(x, **how, fill=-np.inf).max((-2, -1)),
        rules.pooling,
        FLOATS,
        defined=both(filled, finite),
    ),
    Op(
        "avg_pool",
        "tf.nn.avg_pool" + _POOL,
        lambda x, **how: np.nanmean(_windows(x, **how, fill=np.nan), (-2, -1)),
        rules.pooling,
        FLOATS,
        SUMMED,
        both(filled, finite),
    ),
    Op(
        "resize",
        'tf.image.resize({0}, {size}, "bilinear", antialias=False)',
        _bilinear,
        rules.resizing,
        ("float32",),
        NORMWISE,
        both(filled, finite),
    ),
]
