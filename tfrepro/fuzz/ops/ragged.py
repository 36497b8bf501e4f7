"""The table of ragged ops. Each entry cuts its first operand into rows at `splits`, applies the
op, and pads the result with zeros."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from tfrepro.fuzz.dtypes import (
    DTYPES,
    FIELDS,
    INDICES,
    PRECISE,
)
from tfrepro.fuzz.ops import rules
from tfrepro.fuzz.ops.op import (
    EXACT,
    NORMWISE,
    ROUNDED,
    SUMMED,
    Accuracy,
    Array,
    Attributes,
    Op,
    Operands,
    Rule,
    filled,
    finite,
    require,
)

_FIRST = "tf.RaggedTensor.from_row_splits({0}, {splits}, validate=False)"
_SECOND = "tf.RaggedTensor.from_row_splits({1}, {others}, validate=False)"
_VALUES = FIELDS + INDICES

Rows = list[Array]


def _splits(pick: Operands, size: int, rows: int) -> list[int]:
    return [0, *sorted(pick.integer(0, size) for _ in range(rows - 1)), size]


def _cut(pick: Operands) -> Attributes:
    return {"splits": _splits(pick, pick.first(1, 2)[0], pick.integer(1, 3))}


def _two_cut(pick: Operands) -> Attributes:
    size, *rest = pick.first(1, 2)
    other = pick.integer(0, 4)
    pick.shaped([other, *rest])
    rows = pick.integer(1, 3)
    return {"splits": _splits(pick, size, rows), "others": _splits(pick, other, rows)}


def _with_column(pick: Operands) -> Attributes:
    splits = _splits(pick, pick.first(1, 1)[0], pick.integer(1, 3))
    pick.shaped([len(splits) - 1, 1])
    return {"splits": splits}


def _with_default(pick: Operands) -> Attributes:
    size, *rest = pick.first(1, 2)
    pick.shaped(rest[pick.integer(0, 1) :])
    return {"splits": _splits(pick, size, pick.integer(1, 3)), "width": pick.one_of([None, 1, 3])}


def _with_rows(pick: Operands) -> Attributes:
    made = _cut(pick)
    return made | {"indices": rules.any_indices(pick, len(made["splits"]) - 1)}


def _with_lengths(pick: Operands) -> Attributes:
    rows, columns, *_ = pick.first(2, 3)
    return {"lengths": [pick.integer(0, columns) for _ in range(rows)]}


def _rows(x: Array, splits: list[int]) -> Rows:
    require(splits[-1] == len(x))
    return [x[start:end] for start, end in itertools.pairwise(splits)]


def _padded(rows: Rows, fill: Any = 0, width: int | None = None) -> Array:
    width = width or max(map(len, rows))
    result = np.full((len(rows), width, *rows[0].shape[1:]), fill, rows[0].dtype)
    for padded, row in zip(result, rows, strict=True):
        padded[: len(row)] = row[:width]
    return result


def _by_row(function: Callable[..., Any]) -> Callable[..., Array]:
    return lambda x, splits, **more: _padded([function(row, **more) for row in _rows(x, splits)])


def _reduce(combine: Callable[..., Any], x: Array, splits: list[int], axis: int) -> Array:
    rows = _rows(x, splits)
    if axis == 0:
        columns = range(max(map(len, rows)))
        rows = [np.array([row[n] for row in rows if n < len(row)]) for n in columns]
    return np.array([combine(row, axis=0) for row in rows]).reshape(len(rows), *x.shape[1:])


def _mean(x: Array, axis: int) -> Any:
    return x.sum(axis) / np.float64(len(x))


def _cumsum(row: Array, exclusive: bool, reverse: bool) -> Array:
    row = row[:: -1 if reverse else 1]
    terms = np.concatenate([np.zeros_like(row[:1]), row[:-1]]) if exclusive else row
    return terms.cumsum(0)[:: -1 if reverse else 1]


def _concat(x: Array, y: Array, splits: list[int], others: list[int], axis: int) -> Array:
    require(x.shape[1:] == y.shape[1:])
    first, second = _rows(x, splits), _rows(y, others)
    pairs = zip(first, second, strict=True)
    return _padded([np.concatenate(pair) for pair in pairs] if axis else first + second)


def _times_column(x: Array, column: Array, splits: list[int]) -> Array:
    return _padded([row * by for row, by in zip(_rows(x, splits), column, strict=True)])


def _from_tensor(x: Array, lengths: list[int]) -> Array:
    return np.concatenate([row[:length] for row, length in zip(x, lengths, strict=True)])


def _op(
    name: str,
    code: str,
    reference: Callable[..., Any],
    rule: Rule = _cut,
    accuracy: Accuracy = EXACT,
    dtypes: tuple[str, ...] = _VALUES,
    since: tuple[int, ...] = (2, 4),
    **more: Any,
) -> Op:
    return Op(f"ragged_{name}", code, reference, rule, dtypes, accuracy, since=since, **more)


def _reduction(api: str, combine: Callable[..., Any], *how: Any, **more: Any) -> Op:
    reference, rule = functools.partial(_reduce, combine), rules.choosing(_cut, axis=[1, 0])
    return _op(
        api.rpartition(".")[2], f"tf.{api}({_FIRST}, {{axis}})", reference, rule, *how, **more
    )


def _few(x: Array, **_: Any) -> bool:
    """Say whether a product is far from overflow."""
    return len(x) < 10 and bool(np.all((x == 0) | ((abs(x) > 0.01) & (abs(x) < 10))))


_FLAGS = [False, False, True]
_ENDS = [None, None, 0, 1, -1, 2, -2, 5]

OPS = [
    _op(
        "to_tensor",
        _FIRST + ".to_tensor({1}, shape=[None, {width}] + [None] * (len({0}.shape) - 1))",
        lambda x, fill, splits, width: _padded(_rows(x, splits), fill, width),
        _with_default,
        dtypes=DTYPES,
    ),
    _op(
        "from_tensor",
        "tf.RaggedTensor.from_tensor(tf.identity({0}), {lengths}).values",
        _from_tensor,
        _with_lengths,
        dtypes=DTYPES,
        defined=filled,
    ),
    _op("to_sparse", f"tf.sparse.to_dense({_FIRST}.to_sparse())", _by_row(lambda row: row)),
    _reduction("reduce_sum", np.sum, SUMMED),
    _reduction("reduce_prod", np.prod, SUMMED, PRECISE, defined=_few),
    _reduction("reduce_mean", _mean, SUMMED, FIELDS),
    _reduction(
        "reduce_max", np.max, EXACT, PRECISE + INDICES, defined=finite, kin="ragged_reduce_max"
    ),
    _reduction(
        "reduce_min", np.min, EXACT, PRECISE + INDICES, defined=finite, kin="ragged_reduce_max"
    ),
    _op(
        "softmax",
        f"tf.nn.softmax({_FIRST}, 1).to_tensor()",
        _by_row(lambda row: np.exp(row - np.logaddexp.reduce(row))),
        _cut,
        NORMWISE,
        PRECISE,
        defined=finite,
        since=(2, 7),
    ),
    _op(
        "cumsum",
        f"tf.cumsum({_FIRST}, 1, {{exclusive}}, {{reverse}}).to_tensor()",
        _by_row(_cumsum),
        rules.choosing(_cut, exclusive=_FLAGS, reverse=_FLAGS),
        NORMWISE,
        since=(2, 10),
    ),
    _op("multiply", f"({_FIRST} * {{1}}).to_tensor()", _times_column, _with_column, ROUNDED),
    _op(
        "concat",
        f"tf.concat([{_FIRST}, {_SECOND}], {{axis}}).to_tensor()",
        _concat,
        rules.choosing(_two_cut, axis=[0, 1]),
    ),
    _op(
        "tile",
        f"tf.tile({_FIRST}, [{{down}}, {{across}}] + [1] * (len({{0}}.shape) - 1)).to_tensor()",
        lambda x, splits, down, across: _padded(
            [np.concatenate([row] * across) for row in _rows(x, splits)] * down
        ),
        rules.choosing(_cut, down=[1, 2], across=[2, 1]),
    ),
    _op("reverse", f"tf.reverse({_FIRST}, [1]).to_tensor()", _by_row(lambda row: row[::-1])),
    _op(
        "gather",
        f"tf.gather({_FIRST}, {{indices}}).to_tensor()",
        lambda x, splits, indices: _padded([_rows(x, splits)[index] for index in indices]),
        _with_rows,
    ),
    _op(
        "slice",
        _FIRST + "[:, {start}:{stop}:{step}].to_tensor()",
        _by_row(lambda row, start, stop, step: row[start:stop:step]),
        rules.choosing(_cut, start=_ENDS, stop=_ENDS, step=[1, -1, 2, -2]),
    ),
]
