"""The table of ops that work on each element by itself."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tfrepro.fuzz.dtypes import (
    BOOL,
    COMPLEX,
    COMPLEX_OF,
    DTYPES,
    FIELDS,
    FLOATS,
    INDICES,
    INEXACT,
    INTEGERS,
    NUMBERS,
    NUMERIC,
    PRECISE,
    REAL_OF,
    SIGNED,
    wide_type,
)
from tfrepro.fuzz.ops import rules
from tfrepro.fuzz.ops.op import (
    EXACT,
    FITTED,
    ROUNDED,
    SUMMED,
    Accuracy,
    Array,
    Attributes,
    Op,
    Operands,
    Palette,
    Rule,
    finite,
    no_nan,
)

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
    """Raise to a power as C does.

    NumPy takes a square root for a scalar 0.5, which is NaN at -inf, where C's pow gives inf.
    """
    return np.where((x == -np.inf) & (exponent == 0.5), np.inf, np.power(x, exponent))


def _power_or_root(x: Array, exponent: Any) -> Array:
    return np.where((x == -np.inf) & (abs(exponent) == 0.5), np.nan, np.power(x, exponent))


def _has_power(x: Array, *_: Array, **__: Any) -> bool:
    """Say whether a power is defined.

    A complex one goes through the logarithm, which zero lacks.
    """
    return x.dtype.kind != "c" or bool(x.all())


def _divisible(x: Array, y: Array) -> bool:
    if x.dtype.kind == "f":
        return not np.isinf(x).any()  # NumPy's quotient is NaN, and floor(x / y) is as good
    return not ((y == 0) | ((x == np.iinfo(x.dtype).min) & (y.astype(int) == -1))).any()


def _casting(pick: Operands) -> Attributes:
    pick.first()
    rarer = ("bfloat16", *COMPLEX)  # which not every release has
    return {"dtype": pick.one_of([t for t in NUMERIC if t not in rarer or pick.allows(t)])}


def _cast(x: Array, dtype: str) -> Array:
    return (x if dtype in COMPLEX else x.real).astype(wide_type(dtype))


def _castable(x: Array, dtype: str) -> bool:
    if x.dtype.kind == "c":
        return dtype in INEXACT
    if x.dtype.kind != "f" or dtype not in INTEGERS:
        return True
    return bool(((x >= np.iinfo(dtype).min) & (x < np.iinfo(dtype).max)).all())


def _second_among(palette: Palette) -> Rule:
    def rule(pick: Operands) -> Attributes:
        pick.shaped(pick.first(), among=palette)
        return {}

    return rule


def _shiftable(x: Array, by: Array) -> bool:
    return bool(((by >= 0) & (by < 8 * x.itemsize)).all())


def _not_infinite(x: Array) -> bool:
    """Rule out infinities, at which an op's documented formula gives NaN and not its limit."""
    return not np.isinf(x).any()


OPS = [
    _unary("identity", lambda x: x, dtypes=DTYPES),
    _unary("zeros_like", np.zeros_like, dtypes=NUMERIC),
    _unary("ones_like", np.ones_like, dtypes=NUMERIC),
    _unary("abs", np.abs, dtypes=FLOATS + SIGNED),
    _unary("negative", np.negative, dtypes=INEXACT + SIGNED),
    _unary(
        "sign", np.sign, dtypes=FLOATS + SIGNED, alternative=lambda x: np.sign(np.nan_to_num(x))
    ),
    _unary("square", np.square, ROUNDED, NUMBERS + COMPLEX),
    _unary("sqrt", np.sqrt, ROUNDED, INEXACT),
    _unary("math.rsqrt", lambda x: 1 / np.sqrt(x), ROUNDED, INEXACT),
    _unary("math.reciprocal", np.reciprocal, ROUNDED, INEXACT),
    _unary("exp", np.exp, ROUNDED, INEXACT),
    _unary("math.expm1", np.expm1, FITTED, INEXACT),
    _unary("math.log", np.log, ROUNDED, INEXACT),
    _unary("math.log1p", np.log1p, FITTED, INEXACT),
    _unary("sin", np.sin, FITTED, INEXACT),
    _unary("cos", np.cos, FITTED, INEXACT),
    _unary("tan", np.tan, FITTED, INEXACT),
    _unary("asin", np.arcsin, FITTED, INEXACT),
    _unary("acos", np.arccos, FITTED, INEXACT),
    _unary("atan", np.arctan, FITTED, INEXACT),
    _unary("sinh", np.sinh, FITTED, INEXACT),
    _unary("cosh", np.cosh, FITTED, INEXACT),
    _unary("tanh", np.tanh, FITTED, INEXACT),
    _unary("asinh", np.arcsinh, FITTED, INEXACT),
    _unary("acosh", np.arccosh, FITTED, INEXACT),
    _unary("atanh", np.arctanh, FITTED, INEXACT),
    _unary("sigmoid", _sigmoid, FITTED, INEXACT),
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
    _binary("add", np.add, ROUNDED, NUMBERS + COMPLEX),
    _binary("subtract", np.subtract, ROUNDED, NUMBERS + COMPLEX),
    _binary("multiply", np.multiply, ROUNDED, NUMBERS + COMPLEX),
    _binary("truediv", np.divide, ROUNDED, INEXACT),
    _binary("math.floordiv", np.floor_divide, ROUNDED, defined=_divisible),
    _binary("math.floormod", np.mod, ROUNDED, defined=_divisible),
    _binary("pow", _power, ROUNDED, INEXACT, alternative=_power_or_root, defined=_has_power),
    _binary("maximum", np.maximum, alternative=np.fmax, kin="maximum"),
    _binary("minimum", np.minimum, alternative=np.fmin, kin="maximum"),
    _binary(
        "math.squared_difference", lambda x, y: np.conj(x - y) * (x - y), ROUNDED, INEXACT + INDICES
    ),
    _binary("atan2", np.arctan2, FITTED, PRECISE),
    _binary("math.divide_no_nan", lambda x, y: np.where(y == 0, 0, x / y), ROUNDED, INEXACT),
    _binary("math.multiply_no_nan", lambda x, y: np.where(y == 0, 0, x * y), ROUNDED, INEXACT),
    _binary("math.xlogy", lambda x, y: np.where(x == 0, 0, x * np.log(y)), ROUNDED, INEXACT),
    _binary("math.xdivy", lambda x, y: np.where(x == 0, 0, x / y), ROUNDED, INEXACT),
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
        INEXACT,
        ROUNDED,
        _has_power,
        alternative=_power_or_root,
        kin="pow",
    ),
    Op(
        "integer_pow",
        "tf.pow({0}, {1})",
        np.power,
        _second_among((0, 1, 2, 3, 7, 31, 33, 64, 66, 127)),  # some beyond the width of the type
        SIGNED,
        defined=lambda x, y: (y >= 0).all(),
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
        _cast,
        _casting,
        NUMERIC,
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
        rules.alike(3),
        INEXACT + SIGNED,
        SUMMED,
    ),
    _unary("math.reciprocal_no_nan", lambda x: np.where(x == 0, 0, 1 / x), ROUNDED, INEXACT),
    _binary("math.xlog1py", lambda x, y: np.where(x == 0, 0, x * np.log1p(y)), FITTED, FIELDS),
    _binary(
        "truncatediv", lambda x, y: (x - np.fmod(x, y)) // y, dtypes=INTEGERS, defined=_divisible
    ),
    _binary("truncatemod", np.fmod, dtypes=INDICES, defined=_divisible),
    *(
        Op(
            name,
            f"tf.bitwise.{name}({{0}}, {{1}})",
            getattr(np, name),
            _second_among((0, 1, 2, 3, 7)),
            INTEGERS,
            defined=_shiftable,
        )
        for name in ("left_shift", "right_shift")
    ),
    Op(
        "saturate_cast",
        "tf.saturate_cast({0}, {dtype})",
        lambda x, dtype: np.clip(x, np.iinfo(dtype).min, np.iinfo(dtype).max),
        rules.ranked(0, dtype=["int8", "uint8", "int16"]),
        PRECISE + INDICES,
        defined=lambda x, dtype: no_nan(x),
        since=(2, 0),
    ),
    Op(
        "polyval",
        "tf.math.polyval([{0}, {1}, {0}], {2})",
        lambda a, b, x: (a * x + b) * x + a,
        rules.alike(3),
        FIELDS,
        SUMMED,
        finite,
    ),
    _binary("complex", lambda x, y: x + 1j * y, dtypes=PRECISE, result=COMPLEX_OF, since=(1, 13)),
    _unary("math.real", np.real, dtypes=COMPLEX, result=REAL_OF),
    _unary("math.imag", np.imag, dtypes=COMPLEX, result=REAL_OF),
    _unary("math.conj", np.conj, dtypes=COMPLEX),
    _unary("math.angle", np.angle, FITTED, COMPLEX, result=REAL_OF, defined=np.all),
    Op("complex_abs", "tf.abs({0})", np.abs, rules.unary, COMPLEX, ROUNDED, result=REAL_OF),
    Op(
        "complex_sign",
        "tf.sign({0})",
        lambda x: np.where(x == 0, 0, x / abs(x)),
        rules.unary,
        COMPLEX,
        ROUNDED,
        kin="sign",
    ),
]
