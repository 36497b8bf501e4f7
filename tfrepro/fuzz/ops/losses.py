"""The table of losses and normalisations."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tfrepro.fuzz.dtypes import (
    PRECISE,
)
from tfrepro.fuzz.ops import rules
from tfrepro.fuzz.ops.op import (
    NORMWISE,
    Array,
    Attributes,
    Op,
    Operands,
    Rule,
    both,
    filled,
    finite,
    regular,
    require,
    within,
)

_CHANCES = (0, 1, 0.5, 0.25, 0.9, 0.1)
_POSITIVE = (1, 0.5, 2, 0.1, 0.25, 1.5, 3)
_STATISTICS = "*tf.nn.moments({0}, [0])"


def _with_labels(pick: Operands) -> Attributes:
    pick.shaped(pick.first(), among=_CHANCES)
    return {}


def _has_labels(logits: Array, labels: Array, **_: Any) -> bool:
    return logits.shape == labels.shape and finite(logits) and within(_CHANCES)(labels)


def _binary_entropy(x: Array, labels: Array, weight: float = 1) -> Any:
    return labels * weight * np.logaddexp(0, -x) + (1 - labels) * np.logaddexp(0, x)


def _surprise(x: Array) -> Any:
    return np.logaddexp.reduce(x, axis=-1, keepdims=True) - x


def _classes(pick: Operands) -> Attributes:
    rows, classes = pick.first(2, 2)
    return {"labels": [pick.integer(0, max(classes - 1, 0)) for _ in range(rows)]}


def _of_classes(x: Array, labels: list[int]) -> Array:
    return np.array([row[label] for row, label in zip(_surprise(x), labels, strict=True)])


def _per_channel(least: int) -> Rule:
    def rule(pick: Operands) -> Attributes:
        channels = pick.first(least)[-1:]
        pick.shaped(channels)
        pick.shaped(channels)
        return {}

    return rule


def _normalised(x: Array, offset: Array, scale: Array, axes: tuple[int, ...] = (0,)) -> Any:
    require(offset.shape == scale.shape == x.shape[-1:])
    return (x - x.mean(axes)) / np.sqrt(x.var(axes) + 0.5) * scale + offset


def _lbeta(x: Array) -> Any:
    lgamma = np.vectorize(math.lgamma, otypes=[float])
    return lgamma(x).sum(-1) - lgamma(x.sum(-1))


def _loss(
    name: str,
    arguments: str,
    reference: Callable[..., Any],
    rule: Rule,
    defined: Callable[..., Any],
    **more: Any,
) -> Op:
    return Op(
        name, f"tf.nn.{name}({arguments})", reference, rule, PRECISE, NORMWISE, defined, **more
    )


OPS = [
    _loss(
        "sigmoid_cross_entropy_with_logits",
        "labels={1}, logits={0}",
        _binary_entropy,
        _with_labels,
        _has_labels,
    ),
    _loss(
        "weighted_cross_entropy_with_logits",
        "{1}, {0}, {weight}",
        _binary_entropy,
        rules.choosing(_with_labels, weight=[2.0, 0.5]),
        _has_labels,
    ),
    _loss(
        "softmax_cross_entropy_with_logits",
        "labels=tf.nn.softmax({1}), logits={0}",
        lambda x, y: (np.exp(-_surprise(y)) * _surprise(x)).sum(-1),
        rules.alike(2, 1, 3),
        regular,
        since=(2, 0),
    ),
    _loss(
        "sparse_softmax_cross_entropy_with_logits",
        "labels={labels}, logits={0}",
        _of_classes,
        _classes,
        regular,
    ),
    _loss(
        "log_poisson_loss",
        "{1}, {0}",
        lambda x, counts: np.exp(x) - x * counts,
        _with_labels,
        _has_labels,
    ),
    _loss(
        "batch_normalization",
        f"{{0}}, {_STATISTICS}, {{1}}, {{2}}, 0.5",
        _normalised,
        _per_channel(2),
        regular,
        since=(1, 13),
    ),
    Op(
        "fused_batch_norm",
        "tf.compat.v1.nn.fused_batch_norm({0}, {2}, {1}, epsilon=0.5)[0]",
        functools.partial(_normalised, axes=(0, 1, 2)),
        _per_channel(4),
        ("float32",),
        NORMWISE,
        regular,
    ),
    Op(
        "lbeta",
        "tf.math.lbeta({0})",
        _lbeta,
        rules.valued(_POSITIVE, least=1),
        PRECISE,
        NORMWISE,
        both(filled, within(_POSITIVE)),
        since=(1, 13),
    ),
]
