"""The table of ops that work on each element by itself."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tfrepro.fuzz.ops import rules
from tfrepro.fuzz.ops.op import (
    BOOL,
    DTYPES,
    FLOATS,
    INDICES,
    INTEGERS,
    NUMBERS,
    PRECISE,
    SIGNED,
    Accuracy,
    Array,
    Op,
)

EXACT, ROUNDED, FITTED = Accuracy.EXACT, Accuracy.ROUNDED, Accuracy.FITTED
_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772

_erf = np.vectorize(math.erf, otypes=[float])
_erfc = np.vectorize(math.erfc, otypes=[float])
_lgamma = np.vectorize(math.lgamma, otypes=[float])


def _unary(
    api: str,
    reference: Callable[..., Any],
    accuracy: Accuracy = EXACT,
    dtypes: tuple[str, ...] = FLOATS,
    **more: Any,
) -> Op:
    name = api.rpartition(".")[2]
    return Op(name, f"tf.{api}({{0}})", reference, rules.unary, dtypes, accuracy, **more)


def _binary(
    api: str,
    reference: Callable[..., Any],
    accuracy: Accuracy = EXACT,
    dtypes: tuple[str, ...] = NUMBERS,
    **more: Any,
) -> Op:
    name = api.rpartition(".")[2]
    return Op(name, f"tf.{api}({{0}}, {{1}})", reference, rules.binary, dtypes, accuracy, **more)


def _sigmoid(x: Array) -> Any:
    return 1 / (1 + np.exp(-x))


def _elu(x: Array, alpha: float = 1) -> Array:
    return np.where(x > 0, x, alpha * np.expm1(x))


def _power(x: Array, exponent: Any) -> Array:
    """NumPy takes a square root for a scalar 0.5, which is NaN at -inf, where C's pow gives inf."""
    return np.where(np.isneginf(x) & (exponent == 0.5), np.inf, np.power(x, exponent))


def _power_or_root(x: Array, exponent: Any) -> Array:
    return np.where(np.isneginf(x) & (abs(exponent) == 0.5), np.nan, np.power(x, exponent))


def _divisible(x: Array, y: Array) -> bool:
    if x.dtype.kind == "f":
        return not np.isinf(x).any()  # NumPy's quotient is NaN, and floor(x / y) is as good
    return not ((y == 0) | ((x == np.iinfo(x.dtype).min) & (y.astype(int) == -1))).any()


def _castable(x: Array, dtype: str) -> bool:
    if x.dtype.kind != "f" or dtype not in INTEGERS:
        return True
    return bool(((x >= np.iinfo(dtype).min) & (x < np.iinfo(dtype).max)).all())


def _not_infinite(x: Array) -> bool:
    """For ops that are documented as a formula, which gives NaN where they have a limit."""
    return not np.isinf(x).any()


OPS = [
    _unary("identity", lambda x: x, dtypes=DTYPES),
    _unary("zeros_like", np.zeros_like, dtypes=DTYPES),
    _unary("ones_like", np.ones_like, dtypes=DTYPES),
    _unary("abs", np.abs, dtypes=FLOATS + SIGNED),
    _unary("negative", np.negative, dtypes=FLOATS + SIGNED),
    _unary(
        "sign", np.sign, dtypes=FLOATS + SIGNED, alternative=lambda x: np.sign(np.nan_to_num(x))
    ),
    _unary("square", np.square, ROUNDED, NUMBERS),
    _unary("sqrt", np.sqrt, ROUNDED),
    _unary("math.rsqrt", lambda x: 1 / np.sqrt(x), ROUNDED),
    _unary("math.reciprocal", np.reciprocal, ROUNDED),
    _unary("exp", np.exp, ROUNDED),
    _unary("math.expm1", np.expm1, FITTED),
    _unary("math.log", np.log, ROUNDED),
    _unary("math.log1p", np.log1p, FITTED),
    _unary("sin", np.sin, FITTED),
    _unary("cos", np.cos, FITTED),
    _unary("tan", np.tan, FITTED),
    _unary("asin", np.arcsin, FITTED),
    _unary("acos", np.arccos, FITTED),
    _unary("atan", np.arctan, FITTED),
    _unary("sinh", np.sinh, FITTED),
    _unary("cosh", np.cosh, FITTED),
    _unary("tanh", np.tanh, FITTED),
    _unary("asinh", np.arcsinh, FITTED),
    _unary("acosh", np.arccosh, FITTED),
    _unary("atanh", np.arctanh, FITTED),
    _unary("sigmoid", _sigmoid, FITTED),
    _unary("math.log_sigmoid", lambda x: -np.logaddexp(0, -x), FITTED),
    _unary("math.erf", _erf, FITTED),
    _unary("math.erfc", _erfc, FITTED),
    _unary("math.lgamma", _lgamma, FITTED, PRECISE, defined=lambda x: (x > 0).all()),
    _unary("floor", np.floor),
    _unary("math.ceil", np.ceil),
    _unary("math.rint", np.rint, dtypes=PRECISE),
    _unary("round", np.round),
    _unary(
        "nn.relu", lambda x: np.maximum(x, 0), dtypes=NUMBERS, alternative=lambda x: np.fmax(x, 0)
    ),
    _unary("nn.relu6", lambda x: np.clip(x, 0, 6), alternative=lambda x: np.fmin(np.fmax(x, 0), 6)),
    _unary("nn.leaky_relu", lambda x: np.where(x > 0, x, np.float32(0.2) * x), ROUNDED),
    _unary("nn.elu", _elu, FITTED),
    _unary("nn.selu", lambda x: _SELU_SCALE * _elu(x, _SELU_ALPHA), FITTED),
    _unary("nn.softplus", lambda x: np.logaddexp(0, x), FITTED),
    _unary("nn.softsign", lambda x: x / (1 + abs(x)), ROUNDED, defined=_not_infinite),
    _unary("nn.silu", lambda x: x * _sigmoid(x), FITTED, defined=_not_infinite),
    _unary("nn.gelu", lambda x: x * _erfc(-x / 2**0.5) / 2, FITTED, defined=_not_infinite),
    _unary("math.is_nan", np.isnan, result="bool"),
    _unary("math.is_inf", np.isinf, result="bool"),
    _unary("math.is_finite", np.isfinite, result="bool"),
    _unary("logical_not", np.logical_not, dtypes=BOOL),
    _unary("bitwise.invert", np.invert, dtypes=INTEGERS),
    _binary("add", np.add, ROUNDED),
    _binary("subtract", np.subtract, ROUNDED),
    _binary("multiply", np.multiply, ROUNDED),
    _binary("truediv", np.divide, ROUNDED, FLOATS),
    _binary("math.floordiv", np.floor_divide, ROUNDED, defined=_divisible),
    _binary("math.floormod", np.mod, ROUNDED, defined=_divisible),
    _binary("pow", _power, ROUNDED, FLOATS, alternative=_power_or_root),
    _binary("maximum", np.maximum, alternative=np.fmax, kin="maximum"),
    _binary("minimum", np.minimum, alternative=np.fmin, kin="maximum"),
    _binary("math.squared_difference", lambda x, y: (x - y) * (x - y), ROUNDED, FLOATS + INDICES),
    _binary("atan2", np.arctan2, FITTED, PRECISE),
    _binary("math.divide_no_nan", lambda x, y: np.where(y == 0, 0, x / y), ROUNDED, FLOATS),
    _binary("math.multiply_no_nan", lambda x, y: np.where(y == 0, 0, x * y), ROUNDED, FLOATS),
    _binary("math.xlogy", lambda x, y: np.where(x == 0, 0, x * np.log(y)), ROUNDED, FLOATS),
    _binary("math.xdivy", lambda x, y: np.where(x == 0, 0, x / y), ROUNDED, FLOATS),
    _binary("equal", np.equal, dtypes=DTYPES, result="bool", kin="equal"),
    _binary("not_equal", np.not_equal, dtypes=DTYPES, result="bool", kin="equal"),
    _binary("less", np.less, result="bool", kin="less"),
    _binary("less_equal", np.less_equal, result="bool", kin="less"),
    _binary("greater", np.greater, result="bool", kin="less"),
    _binary("greater_equal", np.greater_equal, result="bool", kin="less"),
    _binary("logical_and", np.logical_and, dtypes=BOOL),
    _binary("logical_or", np.logical_or, dtypes=BOOL),
    _binary("math.logical_xor", np.logical_xor, dtypes=BOOL),
    _binary("bitwise.bitwise_and", np.bitwise_and, dtypes=INTEGERS),
    _binary("bitwise.bitwise_or", np.bitwise_or, dtypes=INTEGERS),
    _binary("bitwise.bitwise_xor", np.bitwise_xor, dtypes=INTEGERS),
    Op(
        "power",
        "tf.pow({0}, {exponent})",
        _power,
        rules.ranked(0, exponent=[2.0, 3.0, 1.0, 0.0, 0.5, -0.5, -1.0]),
        FLOATS,
        ROUNDED,
        alternative=_power_or_root,
        kin="pow",
    ),
    Op(
        "clip_by_value",
        "tf.clip_by_value({0}, {low}, {high})",
        lambda x, low, high: np.clip(x, low, high),
        rules.ranked(0, low=[0, -1], high=[1, 2]),
        FLOATS + INDICES,
        defined=lambda x, low, high: not np.isnan(x).any(),
    ),
    Op(
        "cast",
        "tf.cast({0}, {dtype})",
        lambda x, dtype: x.astype(float if dtype in FLOATS else dtype),
        rules.ranked(0, dtype=DTYPES),
        DTYPES,
        defined=_castable,
    ),
    Op(
        "where",
        "tf.where({2}, {0}, {1})",
        lambda x, y, condition: np.where(condition, x, y),
        rules.selection,
        DTYPES,
    ),
    Op(
        "add_n",
        "tf.add_n([{0}, {1}, {2}])",
        lambda x, y, z: x + y + z,
        rules.three_alike,
        FLOATS + SIGNED,
        Accuracy.SUMMED,
    ),
]
