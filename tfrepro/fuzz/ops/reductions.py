"""The table of ops that combine the elements along an axis."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tfrepro.fuzz.dtypes import (
    BOOL,
    COMPLEX,
    FIELDS,
    FLOATS,
    INDICES,
    INEXACT,
    INTEGERS,
    NUMBERS,
    PRECISE,
    STRING,
)
from tfrepro.fuzz.ops import rules
from tfrepro.fuzz.ops.op import (
    EXACT,
    FITTED,
    NORMWISE,
    SUMMED,
    Accuracy,
    Array,
    Attributes,
    Op,
    Operands,
    both,
    filled,
    finite,
    no_nan,
    regular,
)


def _reduce(
    api: str, combine: Callable[..., Any], dtypes: tuple[str, ...], accuracy: Accuracy, **more: Any
) -> Op:
    return Op(
        api.rpartition(".")[2],
        f"tf.{api}({{0}}, {{axis}}, {{keep}})",  # by position, since the keyword was renamed
        lambda x, axis, keep: combine(x, axis=axis, keepdims=keep),
        rules.reduction,
        dtypes,
        accuracy,
        **more,
    )


def _scan(api: str, combine: np.ufunc, dtypes: tuple[str, ...], **more: Any) -> Op:
    def reference(x: Array, axis: int, exclusive: bool, reverse: bool) -> Array:
        x = np.moveaxis(x, axis, 0)[:: -1 if reverse else 1]
        if exclusive:
            x = np.concatenate([np.full_like(x[:1], combine.identity), x[:-1]])
        return np.moveaxis(combine.accumulate(x)[:: -1 if reverse else 1], 0, axis)

    code = f"tf.{api}({{0}}, {{axis}}, exclusive={{exclusive}}, reverse={{reverse}})"
    return Op(api.rpartition(".")[2], code, reference, rules.scan, dtypes, **more)


def _by_segment(combine: np.ufunc, x: Array, ids: list[int], count: int) -> Array:
    return np.stack([combine.reduce(x[np.equal(ids, segment)]) for segment in range(count)])


def _segments(name: str, combine: np.ufunc, other: np.ufunc | None = None, **more: Any) -> list[Op]:
    reference = functools.partial(_by_segment, combine)
    more["alternative"] = other and functools.partial(_by_segment, other)
    family = more.pop("kin", name)
    return [
        Op(
            f"{prefix}_{name}",
            f"tf.math.{prefix}_{name}({{0}}, {arguments})",
            reference,
            rule,
            (PRECISE if other else FIELDS) + INDICES,  # complex numbers have no extreme
            kin=f"{prefix}_{family}",
            **more,
        )
        for prefix, arguments, rule in [
            ("unsorted_segment", "{ids}, {count}", rules.segments),
            ("segment", "{ids}", rules.sorted_segments),
        ]
    ]


def _position(name: str, reference: Callable[..., Any]) -> Op:
    code = f"tf.{name}({{0}}, {{axis}})"
    return Op(
        name, code, reference, rules.along_axis, NUMBERS, defined=no_nan, result="int64", kin="arg"
    )


def _product_fits(x: Array, **attributes: Any) -> bool:
    """Say whether no order of multiplying can overflow or underflow."""
    return x.dtype.kind not in "fc" or abs(np.log10(abs(x[np.isfinite(x) & (x != 0)]))).sum() < 30


def _has_extreme(x: Array, ids: list[int], count: int) -> bool:
    """Say whether the extreme of each segment is well defined.

    A kernel may start from the lowest finite number, and so miss an infinity.
    """
    return not np.isinf(x).any()


def _mean(x: Array, **how: Any) -> Any:
    return np.sum(x, **how) / np.sum(np.ones_like(x), **how)


def _variance(x: Array, axis: Any, keepdims: bool) -> Any:
    return _mean((x - _mean(x, axis=axis, keepdims=True)) ** 2, axis=axis, keepdims=keepdims)


def _length(x: Array, axis: Any, keepdims: bool = False) -> Any:
    return np.sqrt(np.sum(abs(x) ** 2, axis, keepdims=keepdims))


def _p_norm(x: Array, axis: int, p: float) -> Any:
    return np.linalg.norm(x, p, axis)


def _segment_mean(x: Array, ids: list[int], count: int, power: float = 1) -> Any:
    sizes = _by_segment(np.add, np.ones_like(x), ids, count)
    return _by_segment(np.add, x, ids, count) / sizes**power


def _binning(pick: Operands) -> Attributes:
    return {"ids": [pick.integer(0, 2) for _ in range(pick.first(1, 1)[0])], "count": 3}


def _first_seen(x: Array) -> list[int]:
    """Number the values in the order in which they first appear."""
    numbers: dict[object, int] = {}
    return [numbers.setdefault(value, len(numbers)) for value in x.tolist()]


def _log_softmax(x: Array) -> Any:
    return x - np.logaddexp.reduce(x, axis=-1, keepdims=True)


def _l2_normalize(x: Array, axis: int) -> Any:
    return x / np.sqrt(np.maximum(_length(x, axis, True) ** 2, 1e-12))


OPS = [
    _reduce("reduce_sum", np.sum, NUMBERS + COMPLEX, SUMMED),
    _reduce("reduce_prod", np.prod, FIELDS + INDICES, SUMMED, defined=_product_fits),
    _reduce("reduce_mean", _mean, INEXACT, SUMMED),
    _reduce("reduce_max", np.max, NUMBERS, EXACT, kin="reduce_max"),
    _reduce("reduce_min", np.min, NUMBERS, EXACT, kin="reduce_max"),
    _reduce("reduce_any", np.any, BOOL, EXACT),
    _reduce("reduce_all", np.all, BOOL, EXACT),
    _reduce("reduce_logsumexp", np.logaddexp.reduce, PRECISE, NORMWISE, defined=filled),
    _reduce("math.reduce_variance", _variance, PRECISE, SUMMED),
    _reduce(
        "math.reduce_std",
        lambda x, **how: np.sqrt(_variance(x, **how)),
        PRECISE,
        SUMMED,
        sloped=lambda x, axis, keep: _variance(x, axis, keep).all(),
    ),
    _reduce("math.reduce_euclidean_norm", _length, FIELDS, SUMMED),
    _reduce("math.count_nonzero", np.count_nonzero, NUMBERS, EXACT, result="int64"),
    _position("argmax", np.argmax),
    _position("argmin", np.argmin),
    _scan("cumsum", np.add, NUMBERS + COMPLEX, accuracy=SUMMED),
    _scan("math.cumprod", np.multiply, FIELDS + INDICES, accuracy=SUMMED, defined=_product_fits),
    _scan("math.cumulative_logsumexp", np.logaddexp, PRECISE, accuracy=NORMWISE, defined=finite),
    *_segments("sum", np.add, accuracy=SUMMED),
    *_segments("prod", np.multiply, accuracy=SUMMED, defined=_product_fits),
    *_segments("max", np.maximum, np.fmax, defined=_has_extreme),
    *_segments("min", np.minimum, np.fmin, defined=_has_extreme, kin="max"),
    Op(
        "softmax",
        "tf.nn.softmax({0})",
        lambda x: np.exp(_log_softmax(x)),
        rules.ranked(1),
        FLOATS,
        NORMWISE,
        defined=finite,
    ),
    Op(
        "log_softmax",
        "tf.nn.log_softmax({0})",
        _log_softmax,
        rules.ranked(1),
        FLOATS,
        NORMWISE,
        defined=finite,
    ),
    Op(
        "l2_normalize",
        "tf.nn.l2_normalize({0}, {axis})",
        _l2_normalize,
        rules.along_axis,
        PRECISE,
        SUMMED,
        defined=finite,
    ),
    Op("l2_loss", "tf.nn.l2_loss({0})", lambda x: np.sum(x * x) / 2, rules.unary, PRECISE, SUMMED),
    Op(
        "norm",
        "tf.norm({0}, axis={axis})",
        _length,
        rules.along_axis,
        INEXACT,
        SUMMED,
    ),
    Op(
        "p_norm",
        "tf.norm({0}, {p}, {axis})",
        _p_norm,
        rules.choosing(rules.along_axis, p=[1, 3]),
        PRECISE,
        SUMMED,
        regular,
    ),
    Op(
        "clip_by_norm",
        "tf.clip_by_norm({0}, {most}, [{axis}])",
        lambda x, axis, most: x * most / np.maximum(_length(x, axis, True), most),
        rules.choosing(rules.along_axis, most=[1.0, 2.5]),
        PRECISE,
        SUMMED,
        finite,
        since=(1, 13),
    ),
    Op(
        "segment_mean",
        "tf.math.segment_mean({0}, {ids})",
        _segment_mean,
        rules.sorted_segments,
        PRECISE,
        SUMMED,
    ),
    *(
        Op(
            f"unsorted_segment_{name}",
            f"tf.math.unsorted_segment_{name}({{0}}, {{ids}}, {{count}})",
            functools.partial(_segment_mean, power=power),
            rules.segments,
            PRECISE,
            SUMMED,
            kin="unsorted_segment_mean",
        )
        for name, power in [("mean", 1), ("sqrt_n", 0.5)]
    ),
    Op(
        "zero_fraction",
        "tf.math.zero_fraction({0})",
        lambda x: np.mean(x == 0),
        rules.unary,
        INDICES,
        FITTED,
        filled,
        result="float32",
    ),
    Op(
        "argsort",
        "tf.argsort({0}, {axis}, stable=True)",
        lambda x, axis: np.argsort(x, axis, kind="stable"),
        rules.along_axis,
        INTEGERS,  # where floats would leave open whether -0.0 ties with 0.0
        result="int32",
    ),
    Op(
        "searchsorted",
        "tf.searchsorted(tf.sort({0}), {1}, {side})",
        lambda x, y, side: np.searchsorted(np.sort(x), y, side),
        rules.choosing(rules.two_vectors, side=["left", "right"]),
        PRECISE + INDICES,
        defined=no_nan,
        result="int32",
    ),
    Op(
        "unique",
        "tf.unique({0})[1]",
        _first_seen,
        rules.ranked(1, 1),
        INTEGERS + STRING,
        result="int32",
    ),
    Op(
        "bincount",
        "tf.math.bincount({ids}, {0}, {count}, {count})",
        lambda x, ids, count: np.bincount(ids, x, count),
        _binning,
        PRECISE,
        SUMMED,
        regular,
    ),
    Op("sort", "tf.sort({0}, {axis})", np.sort, rules.along_axis, NUMBERS, defined=no_nan),
    Op(
        "top_k",
        "tf.nn.top_k({0}, {k})[0]",
        lambda x, k: np.sort(x)[..., ::-1][..., :k],
        rules.largest,
        NUMBERS,
        defined=both(no_nan, filled),
    ),
]
