"""The table of convolutions and poolings, which slide a window over one to three axes."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tfrepro.fuzz.dtypes import FLOATS, INDICES, PRECISE
from tfrepro.fuzz.ops import rules
from tfrepro.fuzz.ops.op import (
    EXACT,
    NORMWISE,
    SUMMED,
    Accuracy,
    Array,
    Attributes,
    Op,
    Operands,
    Rule,
    Shape,
    filled,
    regular,
    require,
)

_PADDINGS = ["VALID", "SAME"]


def _each(axes: int) -> str:
    return "[1, " + "{stride}, " * axes + "1]"


def _how(axes: int) -> str:
    return _each(axes) + ", {padding}"


def _windows(
    x: Array,
    size: Sequence[int],
    stride: int = 1,
    padding: str = "VALID",
    rate: int = 1,
    fill: float = 0,
) -> Array:
    """Gather the elements under each position of a window.

    Axes: the image, one for each that the window slides on, the channel, and the window's.
    """
    spans = [(length - 1) * rate + 1 for length in size]
    if padding == "SAME":
        sides = list(zip(x.shape[1:-1], spans, strict=True))
        extra = [max(0, (-(-side // stride) - 1) * stride + span - side) for side, span in sides]
        inside = [
            slice(more // 2, more // 2 + side) for more, (side, _) in zip(extra, sides, strict=True)
        ]
        padded = np.full(np.add(x.shape, [0, *extra, 0]), fill, x.dtype)
        padded[:, *inside] = x
        x = padded
    windows = sliding_window_view(x, spans, axis=tuple(range(1, x.ndim - 1)))
    steps, gaps = ([slice(None, None, step)] * len(size) for step in (stride, rate))
    chosen: Array = windows[:, *steps, :, *gaps]
    return chosen.reshape(*chosen.shape[: x.ndim], -1)


def _flat(kernel: Array, axes: int = 2) -> Array:
    """Reshape a kernel to one axis for the window, and these last axes."""
    return kernel.reshape(-1, *kernel.shape[-axes:])


def _depthwise(x: Array, kernel: Array, **how: Any) -> Any:
    require(x.shape[-1] == kernel.shape[-2])
    maps = np.einsum("...iw,wio->...io", _windows(x, kernel.shape[:-2], **how), _flat(kernel))
    return maps.reshape(*maps.shape[:-2], -1)


def _conv(x: Array, kernel: Array, **how: Any) -> Any:
    require(x.shape[-1] == kernel.shape[-2])
    return np.einsum("...iw,wio->...o", _windows(x, kernel.shape[:-2], **how), _flat(kernel))


def _conv_transpose(x: Array, kernel: Array, shape: list[int], **how: Any) -> Array:
    """Add each element to the places that a convolution would read it from."""
    count = math.prod(shape[1:-1])
    places = _windows(
        np.arange(count).reshape(1, *shape[1:-1], 1), kernel.shape[:-2], fill=count, **how
    )
    require(x.shape == (shape[0], *places.shape[1:-2], kernel.shape[-1]))
    require(shape[-1] == kernel.shape[-2])
    total = np.zeros([count + 1, shape[0], shape[-1]])  # the last place takes the padding
    np.add.at(total, places[0, ..., 0, :], np.einsum("n...i,woi->...wno", x, _flat(kernel)))
    return total[:-1].swapaxes(0, 1).reshape(shape)


def _max_pool(x: Array, **how: Any) -> Any:
    return _windows(x, **how, fill=-np.inf).max(-1)


def _avg_pool(x: Array, **how: Any) -> Any:
    return _windows(x, **how).sum(-1) / _windows(np.ones_like(x), **how).sum(-1)


def _dilation(x: Array, kernel: Array, **how: Any) -> Any:
    require(x.shape[-1] == kernel.shape[-1])
    return (_windows(x, kernel.shape[:2], **how, fill=-np.inf) + _flat(kernel, 1).T).max(-1)


def _patches(x: Array, **how: Any) -> Array:
    windows = _windows(x, **how).swapaxes(-1, -2)
    return windows.reshape(*windows.shape[:-2], -1)


def _response(x: Array, radius: int, beta: float) -> Any:
    near = abs(np.subtract.outer(*[np.arange(x.shape[-1])] * 2)) <= radius
    return x / (1 + x**2 @ near) ** beta


def _sliding(pick: Operands, shape: Shape) -> tuple[list[int], Attributes]:
    size = [pick.integer(1, max(1, min(length, 3))) for length in shape[1:-1]]
    return size, {"stride": pick.integer(1, 2), "padding": pick.one_of(_PADDINGS)}


def _pooling(axes: int) -> Rule:
    def rule(pick: Operands) -> Attributes:
        size, attributes = _sliding(pick, pick.first(axes + 2, axes + 2))
        return attributes | {"size": size}

    return rule


def _convolution(axes: int) -> Rule:
    def rule(pick: Operands) -> Attributes:
        shape = pick.first(axes + 2, axes + 2)
        size, attributes = _sliding(pick, shape)
        pick.shaped([*size, shape[-1], pick.integer(1, 2)])
        return attributes

    return rule


def _dilated(rule: Rule) -> Rule:
    """Change a rule to draw a rate in place of the stride."""

    def dilated(pick: Operands) -> Attributes:
        attributes = rule(pick)
        return {"rate": attributes.pop("stride") + 1, **attributes}

    return dilated


def _separable(pick: Operands) -> Attributes:
    shape = pick.first(4)
    size, attributes = _sliding(pick, shape)
    times = pick.integer(1, 2)
    pick.shaped([*size, shape[-1], times])
    pick.shaped([1, 1, shape[-1] * times, shape[-1] * times + 1])
    return attributes


def _morphology(pick: Operands) -> Attributes:
    shape = pick.first(4)
    size, attributes = _sliding(pick, shape)
    pick.shaped([*size, shape[-1]])
    return attributes


def _transposed(axes: int) -> Rule:
    def rule(pick: Operands) -> Attributes:
        images, *sides, depth = shape = pick.first(axes + 2, axes + 2)
        size, how = _sliding(pick, shape)
        spans = size if how["padding"] == "VALID" else [1] * axes
        least = [(side - 1) * how["stride"] + span for side, span in zip(sides, spans, strict=True)]
        made = [
            images,
            *(length + pick.integer(0, how["stride"] - 1) for length in least),
            pick.integer(1, 2),
        ]
        pick.shaped([*size, made[-1], depth])
        return how | {"shape": made}

    return rule


def _nn(
    name: str,
    arguments: str,
    reference: Callable[..., Any],
    rule: Rule,
    accuracy: Accuracy = SUMMED,
    **more: Any,
) -> Op:
    code = f"tf.nn.{name}({arguments})" + more.pop("then", "")
    return Op(name, code, reference, rule, more.pop("dtypes", PRECISE), accuracy, regular, **more)


_KERNEL = "[1, *{size}, 1]"
_WITH_BFLOAT = (*PRECISE, "bfloat16")

OPS = [
    _nn("conv1d", "{0}, {1}, {stride}, {padding}", _conv, _convolution(1), since=(1, 13)),
    _nn("conv2d", "{0}, {1}, " + _how(2), _conv, _convolution(2), dtypes=_WITH_BFLOAT),
    _nn("conv3d", "{0}, {1}, " + _how(3), _conv, _convolution(3), since=(1, 13)),
    _nn(
        "atrous_conv2d",
        "{0}, {1}, {rate}, {padding}",
        _conv,
        _dilated(_convolution(2)),
        since=(1, 13),
    ),
    _nn(
        "depthwise_conv2d", "{0}, {1}, " + _how(2), _depthwise, _convolution(2), dtypes=_WITH_BFLOAT
    ),
    _nn(
        "separable_conv2d",
        "{0}, {1}, {2}, " + _how(2),
        lambda x, deep, point, **how: _conv(_depthwise(x, deep, **how), point),
        _separable,
        NORMWISE,
        since=(1, 13),
    ),
    _nn(
        "conv1d_transpose",
        "{0}, {1}, {shape}, {stride}, {padding}",
        _conv_transpose,
        _transposed(1),
    ),
    _nn(
        "conv2d_transpose",
        "{0}, {1}, {shape}, " + _how(2),
        _conv_transpose,
        _transposed(2),
        since=(1, 13),
    ),
    _nn(
        "conv3d_transpose",
        "{0}, {1}, {shape}, " + _how(3),
        _conv_transpose,
        _transposed(3),
        since=(1, 13),
    ),
    _nn(
        "max_pool1d",
        "{0}, {size}, {stride}, {padding}",
        _max_pool,
        _pooling(1),
        EXACT,
        dtypes=FLOATS,
    ),
    _nn("max_pool", f"{{0}}, {_KERNEL}, {_how(2)}", _max_pool, _pooling(2), EXACT, dtypes=FLOATS),
    _nn(
        "max_pool3d",
        f"{{0}}, {_KERNEL}, {_how(3)}",
        _max_pool,
        _pooling(3),
        EXACT,
        dtypes=("float32",),
        since=(1, 13),
    ),
    _nn(
        "max_pool_with_argmax",
        f"{{0}}, {_KERNEL}, {_how(2)}",
        _max_pool,
        _pooling(2),
        EXACT,
        then="[0]",
        since=(1, 13),
    ),
    _nn("avg_pool1d", "{0}, {size}, {stride}, {padding}", _avg_pool, _pooling(1), dtypes=FLOATS),
    _nn("avg_pool", f"{{0}}, {_KERNEL}, {_how(2)}", _avg_pool, _pooling(2), dtypes=FLOATS),
    _nn(
        "avg_pool3d",
        f"{{0}}, {_KERNEL}, {_how(3)}",
        _avg_pool,
        _pooling(3),
        dtypes=("float32",),
        since=(1, 13),
    ),
    _nn(
        "pool",
        '{0}, {size}, "MAX", dilations=[{rate}, {rate}]',
        lambda x, size, rate, padding: _max_pool(x, size=size, rate=rate),
        _dilated(_pooling(2)),
        EXACT,
        since=(2, 0),
    ),
    _nn(
        "dilation2d",
        f'{{0}}, {{1}}, {_how(2)}, "NHWC", [1, 1, 1, 1]',
        _dilation,
        _morphology,
        since=(2, 0),
    ),
    _nn(
        "erosion2d",
        f'{{0}}, {{1}}, {_how(2)}, "NHWC", [1, 1, 1, 1]',
        lambda x, kernel, **how: -_dilation(-x, kernel[::-1, ::-1], **how),
        _morphology,
        since=(2, 0),
        kin="dilation2d",
    ),
    _nn(
        "local_response_normalization",
        "{0}, {radius}, beta={beta}",
        _response,
        rules.ranked(4, radius=[1, 2, 0], beta=[0.5, 1.0, 0.75]),
        NORMWISE,
        dtypes=("float32",),
    ),
    Op(
        "extract_patches",
        f"tf.image.extract_patches({{0}}, {_KERNEL}, {_each(2)}, [1, 1, 1, 1], {{padding}})",
        _patches,
        _pooling(2),
        FLOATS + INDICES,
        defined=filled,
    ),
    Op(
        "extract_volume_patches",
        f"tf.extract_volume_patches({{0}}, {_KERNEL}, {_how(3)})",
        _patches,
        _pooling(3),
        PRECISE + INDICES,
        defined=filled,
    ),
]
