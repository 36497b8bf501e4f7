"""The table of image ops. An image's axes are its rows, columns and channels."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfrepro.fuzz.dtypes import (
    PRECISE,
)
from tfrepro.fuzz.ops import rules
from tfrepro.fuzz.ops.op import (
    EXACT,
    FILTERED,
    FITTED,
    NORMWISE,
    ROUNDED,
    SUMMED,
    Accuracy,
    Array,
    Attributes,
    NoReference,
    Op,
    Operands,
    Palette,
    Rule,
    both,
    filled,
    never,
    regular,
    require,
    within,
)

_UNIT = (0.5, 0.25, 0.75, 0.125, 0.9, 0.3, 0.6, 0.4, 0, 1)
_SHADES = tuple(n / 128 for n in range(16, 120))  # seldom tied, so that a gradient can be checked
_SINGLE = ("float32",)  # these ops work in float32, whatever they are given
_PIXELS = (*PRECISE, "uint8", "int32")
_KERNELS = ["lanczos3", "lanczos5", "gaussian", "mitchellcubic", "bicubic", "bilinear"]

_picture = rules.ranked(3)
_is_photograph = both(filled, within(_UNIT), lambda x, **_: x.shape[-1] == 3)


def _photograph(pick: Operands) -> Attributes:
    pick.first(3, last=3, among=pick.one_of([_UNIT, _SHADES]))
    return {}


def _two_images(pick: Operands) -> Attributes:
    palette = pick.one_of([_UNIT, _SHADES])
    pick.shaped(pick.first(3, among=palette), among=palette)
    return {}


def _image(
    name: str,
    arguments: str,
    reference: Callable[..., Any],
    rule: Rule,
    dtypes: tuple[str, ...],
    accuracy: Accuracy = EXACT,
    **more: Any,
) -> Op:
    more = {"defined": filled if accuracy is EXACT else regular, "since": (1, 13)} | more
    return Op(name, f"tf.image.{name}({arguments})", reference, rule, dtypes, accuracy, **more)


def _resizing(pick: Operands, among: Palette = ()) -> Attributes:
    sides = pick.first(3, 4, among=among)[-3:-1]
    return {"size": [pick.one_of([side, 2 * side, 3 * side, side + 2, 1, 2]) for side in sides]}


def _resampled(name: str, arguments: str, **choices: Sequence[Any]) -> Op:
    return Op(
        name,
        f"tf.image.resize({{0}}, {{size}}, {arguments})",
        NoReference(lambda x, size, **_: (*x.shape[:-3], *size, x.shape[-1])),
        rules.choosing(functools.partial(_resizing, among=_UNIT), **choices),
        _SINGLE,
        defined=both(filled, within(_UNIT)),
        since=(2, 0),
    )


def _interpolated(x: Array, axis: int, places: Array) -> Any:
    before, after = (np.take(x, f(places).astype(int), axis) for f in (np.floor, np.ceil))
    return before + (after - before) * (places % 1).reshape(-1, *[1] * (-1 - axis))


def _bilinear(x: Array, size: list[int]) -> Array:
    for axis, new in zip((-3, -2), size, strict=True):
        old = x.shape[axis]
        x = _interpolated(x, axis, np.clip((np.arange(new) + 0.5) * old / new - 0.5, 0, old - 1))
    return x


def _nearest(x: Array, size: list[int]) -> Array:
    for axis, new in zip((-3, -2), size, strict=True):
        places, rest = np.divmod((2 * np.arange(new) + 1) * x.shape[axis], 2 * new)
        require(rest.all())  # halfway between two pixels, rounding decides
        x = np.take(x, places, axis)
    return x


def _cropping(pick: Operands) -> Attributes:
    """Draw a box that lies well inside the image, where rounding cannot push a sample out."""
    image = pick.integer(0, max(pick.first(4)[0] - 1, 0))
    box = [pick.one_of([0.125, 0.25, 0.5, 0.875]) for _ in range(4)]
    return {"box": box, "image": image, "size": [pick.integer(2, 3), pick.integer(2, 3)]}


def _crop_and_resize(x: Array, box: list[float], image: int, size: list[int]) -> Array:
    x = x[[image]]
    for axis, start, end, new in zip((-3, -2), box[:2], box[2:], size, strict=True):
        x = _interpolated(x, axis, np.linspace(start, end, new) * (x.shape[axis] - 1))
    return x


def _box(pick: Operands) -> Attributes:
    rows, columns = (max(1, side) for side in pick.first(3)[-3:-1])
    top, left = pick.integer(0, rows - 1), pick.integer(0, columns - 1)
    return {"box": [top, left, pick.integer(1, rows - top), pick.integer(1, columns - left)]}


def _crop(x: Array, box: list[int]) -> Array:
    top, left, rows, columns = box
    return x[..., top + np.arange(rows), :, :][..., left + np.arange(columns), :]


def _frame(pick: Operands) -> Attributes:
    rows, columns = pick.first(3)[-3:-1]
    top, left, below, right = (pick.integer(0, 2) for _ in range(4))
    return {"box": [top, left, top + rows + below, left + columns + right]}


def _pad(x: Array, box: list[int]) -> Array:
    top, left, rows, columns = box
    result = np.zeros((*x.shape[:-3], rows, columns, x.shape[-1]), x.dtype)
    require(top + x.shape[-3] <= rows and left + x.shape[-2] <= columns)
    result[..., top : top + x.shape[-3], left : left + x.shape[-2], :] = x
    return result


def _crop_or_pad(x: Array, size: list[int]) -> Array:
    spare = np.subtract(x.shape[-3:-1], size)
    x = _crop(x, [*np.maximum(spare, 0) // 2, *np.minimum(x.shape[-3:-1], size)])
    return _pad(x, [*np.maximum(-spare, 0) // 2, *size])


def _to_hsv(x: Array) -> Array:
    red, green, blue = np.moveaxis(x, -1, 0)
    value, spread = x.max(-1), np.ptp(x, axis=-1)
    sixths = np.select(
        [spread == 0, red == value, green == value],
        [0, (green - blue) / spread, 2 + (blue - red) / spread],
        4 + (red - green) / spread,
    )
    return np.stack([sixths / 6 % 1, np.where(value > 0, spread / value, 0), value], -1)


def _from_hsv(x: Array) -> Any:
    hue, saturation, value = np.split(x, 3, -1)
    place = (6 * hue + [5, 3, 1]) % 6
    return value * (1 - saturation * np.clip(np.minimum(place, 4 - place), 0, 1))


def _standardised(x: Array) -> Any:
    axes, least = (-3, -2, -1), math.prod(x.shape[-3:]) ** -0.5
    return (x - x.mean(axes, keepdims=True)) / np.maximum(x.std(axes, keepdims=True), least)


def _contrast(x: Array, factor: float) -> Any:
    mean = x.mean((-3, -2), keepdims=True)
    return (x - mean) * factor + mean


def _sobel(x: Array) -> Array:
    require(min(x.shape[1:3]) > 1)
    x = np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)], "reflect")
    down, across = x[:, 2:] - x[:, :-2], x[:, :, 2:] - x[:, :, :-2]
    down = down[:, :, 2:] + 2 * down[:, :, 1:-1] + down[:, :, :-2]
    return np.stack([down, across[:, 2:] + 2 * across[:, 1:-1] + across[:, :-2]], -1)


_are_two_images = both(filled, within(_UNIT, _UNIT), lambda x, y: x.shape == y.shape)

OPS = [
    Op(
        "resize",
        'tf.image.resize({0}, {size}, "bilinear", antialias=False)',
        _bilinear,
        _resizing,
        _SINGLE,
        NORMWISE,
        regular,
    ),
    Op(
        "resize_nearest",
        'tf.image.resize({0}, {size}, "nearest")',
        _nearest,
        _resizing,
        _PIXELS,
        defined=filled,
        since=(2, 0),
    ),
    _resampled("resize_bicubic", '"bicubic"'),
    _resampled("resize_area", '"area"'),
    _resampled("resize_antialiased", "{kernel}, antialias=True", kernel=_KERNELS),
    _image(
        "crop_and_resize",
        "{0}, [{box}], [{image}], {size}",
        _crop_and_resize,
        _cropping,
        _SINGLE,
        NORMWISE,
    ),
    _image("flip_left_right", "{0}", lambda x: x[..., ::-1, :], _picture, _PIXELS),
    _image("flip_up_down", "{0}", lambda x: x[..., ::-1, :, :], _picture, _PIXELS),
    _image(
        "rot90",
        "{0}, {turns}",
        lambda x, turns: np.rot90(x, turns, (-3, -2)),
        rules.ranked(3, turns=[1, 2, 3, -1]),
        _PIXELS,
        branches=True,
    ),
    _image("crop_to_bounding_box", "{0}, *{box}", _crop, _box, _PIXELS),
    _image("pad_to_bounding_box", "{0}, *{box}", _pad, _frame, _PIXELS),
    _image("resize_with_crop_or_pad", "{0}, *{size}", _crop_or_pad, _resizing, _PIXELS),
    _image(
        "rgb_to_grayscale",
        "{0}",
        lambda x: x @ [[0.2989], [0.587], [0.114]],
        _photograph,
        _SINGLE,
        SUMMED,
        defined=_is_photograph,
    ),
    _image(
        "grayscale_to_rgb",
        "{0}",
        lambda x: x.squeeze(-1)[..., None].repeat(3, -1),
        rules.alike(1, 3, last=1),
        _PIXELS,
    ),
    _image("rgb_to_hsv", "{0}", _to_hsv, _photograph, PRECISE, FITTED, defined=_is_photograph),
    _image(
        "hsv_to_rgb",
        "{0}",
        _from_hsv,
        _photograph,
        PRECISE,
        FITTED,
        defined=_is_photograph,
        sloped=never,
    ),
    _image("rgb_to_yuv", "{0}", NoReference(), _photograph, PRECISE, defined=_is_photograph),
    _image("rgb_to_yiq", "{0}", NoReference(), _photograph, PRECISE, defined=_is_photograph),
    _image(
        "adjust_hue",
        "{0}, {turn}",
        lambda x, turn: _from_hsv(_to_hsv(x) + np.array([turn, 0, 0])),
        rules.choosing(_photograph, turn=[0.25, -0.5, 0.0, 0.875, -1.0]),
        _SINGLE,
        FITTED,
        defined=_is_photograph,
    ),
    _image(
        "adjust_saturation",
        "{0}, {factor}",
        lambda x, factor: _from_hsv(np.minimum(_to_hsv(x) * [1, factor, 1], [1, 1, np.inf])),
        rules.choosing(_photograph, factor=[0.5, 2.0, 0.0, 1.0]),
        _SINGLE,
        FITTED,
        defined=_is_photograph,
    ),
    _image(
        "adjust_contrast",
        "{0}, {factor}",
        _contrast,
        rules.ranked(3, factor=[2.0, 0.5, 0.0]),
        _SINGLE,
        NORMWISE,
    ),
    _image(
        "adjust_gamma",
        "{0}, {gamma}, 2.0",
        lambda x, gamma: 2 * x**gamma,
        rules.choosing(_photograph, gamma=[0.5, 2.0]),
        _SINGLE,
        ROUNDED,
        defined=_is_photograph,
        since=(2, 0),
    ),
    _image(
        "per_image_standardization", "{0}", _standardised, _picture, _SINGLE, NORMWISE, since=(2, 0)
    ),
    _image(
        "total_variation",
        "{0}",
        lambda x: sum(abs(np.diff(x, axis=axis)).sum((-3, -2, -1)) for axis in (-3, -2)),
        _picture,
        PRECISE,
        SUMMED,
    ),
    Op(
        "image_gradients",
        "tf.stack(tf.image.image_gradients({0}))",
        lambda x: [np.diff(x, axis=axis, append=x.take([-1], axis)) for axis in (1, 2)],
        rules.ranked(4),
        PRECISE,
        SUMMED,
        regular,
    ),
    _image("sobel_edges", "{0}", _sobel, rules.ranked(4), PRECISE, FILTERED),
    _image(
        "psnr",
        "{0}, {1}, 1.0",
        lambda x, y: -10 * np.log10(((x - y) ** 2).mean((-3, -2, -1))),
        _two_images,
        _SINGLE,
        FITTED,
        defined=_are_two_images,
    ),
    _image(
        "ssim",
        "{0}, {1}, 1.0, filter_size=2, k2=0.25",  # with a smaller k2, flat patches magnify rounding
        NoReference(lambda x, y: x.shape[:-3]),
        _two_images,
        _SINGLE,
        defined=both(_are_two_images, lambda x, y: min(x.shape[-3:-1]) > 1),
        since=(2, 0),
    ),
]
