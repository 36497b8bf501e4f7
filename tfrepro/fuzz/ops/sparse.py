"""The table of sparse ops. Each entry puts its first operand, a vector, at the places `at` of a
sparse tensor, applies the op, and makes the result dense."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfrepro.fuzz.dtypes import (
    FIELDS,
    FLOATS,
    INDICES,
    PRECISE,
    STRING,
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
    never,
    regular,
    require,
)

_FIRST = "tf.SparseTensor({at}, {0}, {shape})"
_SECOND = "tf.SparseTensor({also}, {1}, {shape})"
_VALUES = FIELDS + INDICES


class _Places(list[list[int]]):
    """Indices, which keep their shape and type in the code even if there are none."""

    def __init__(self, places: Sequence[int], shape: Sequence[int]) -> None:
        super().__init__(np.transpose(np.unravel_index(np.array(places, int), shape)).tolist())
        self._rank = len(shape)

    def __repr__(self) -> str:
        return super().__repr__() if self else f'np.zeros([0, {self._rank}], "int64")'


def _places(pick: Operands, count: int, shape: Sequence[int]) -> list[int]:
    left = list(range(math.prod(shape)))
    return [left.pop(pick.integer(0, len(left) - 1)) for _ in range(count)]


def _scattered(
    pick: Operands, most_rank: int = 3, arrange: Callable[..., Any] = sorted
) -> Attributes:
    (count,) = pick.first(1, 1)
    shape = [pick.integer(1, 3) for _ in range(pick.integer(2, most_rank))]
    while math.prod(shape) < min(count, 40):
        shape[pick.integer(0, len(shape) - 1)] += 1
    shape[0] *= -(-count // math.prod(shape)) or 1
    return {"at": _Places(arrange(_places(pick, count, shape)), shape), "shape": shape}


_matrix = functools.partial(_scattered, most_rank=2)


def _with_axis(pick: Operands) -> Attributes:
    made = _scattered(pick)
    return made | {"axis": rules.any_axis(pick, len(made["shape"]))}


def _with_sparse(pick: Operands) -> Attributes:
    made = _scattered(pick)
    shape = made["shape"]
    count = pick.integer(0, min(4, math.prod(shape)))
    pick.shaped([count])
    return made | {"also": _Places(sorted(_places(pick, count, shape)), shape)}


def _with_dense(
    shape_for: Callable[[Operands, list[int]], list[int]], rule: Rule = _scattered
) -> Rule:
    def with_dense(pick: Operands) -> Attributes:
        made = rule(pick)
        pick.shaped(shape_for(pick, made["shape"]))
        return made

    return with_dense


def _narrower(pick: Operands, shape: list[int]) -> list[int]:
    return [pick.one_of([size, size, 1]) for size in shape[pick.integer(0, len(shape)) :]]


def _product(pick: Operands) -> Attributes:
    made = _matrix(pick)
    flip_a, flip_b = (pick.one_of([False, True]) for _ in "ab")
    rows, columns = made["shape"]
    inner, outer = rows if flip_a else columns, pick.integer(1, 3)
    pick.shaped([outer, inner] if flip_b else [inner, outer])
    return made | {"flip_a": flip_a, "flip_b": flip_b}


def _window(pick: Operands) -> Attributes:
    made = _scattered(pick)
    start = [pick.integer(0, size - 1) for size in made["shape"]]
    return made | {"start": start, "size": [pick.integer(1, 3) for _ in start]}


def _keeping(pick: Operands) -> Attributes:
    made = _scattered(pick)
    return made | {"keep": [pick.one_of([True, True, False]) for _ in made["at"]]}


def _bags(pick: Operands) -> Attributes:
    """Draw rows of the operand, and the bag that each goes to. No bag is empty."""
    indices = rules.any_indices(pick, pick.first(1, 3)[0])
    return {
        "indices": indices,
        "ids": np.cumsum([0, *(pick.integer(0, 1) for _ in indices[1:])]).tolist(),
    }


def _dense(x: Array, at: _Places, shape: list[int], fill: Any = 0) -> Array:
    require(x.shape == (len(at),))
    result = np.full(shape, fill, x.dtype)
    result[tuple(np.array(at, int).reshape(-1, len(shape)).T)] = x
    return result


def _present(at: _Places, shape: list[int]) -> Array:
    return _dense(np.ones(len(at), bool), at, shape)


def _of_two(combine: Callable[..., Any]) -> Callable[..., Any]:
    def reference(
        x: Array, y: Array, at: _Places, also: _Places, shape: list[int], **more: Any
    ) -> Any:
        return combine(_dense(x, at, shape), _dense(y, also, shape), **more)

    return reference


def _of_one(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, *others, at, shape, **more: function(_dense(x, at, shape), *others, **more)


def _where_present(combine: np.ufunc) -> Callable[..., Any]:
    return lambda x, y, at, shape: np.where(
        _present(at, shape), combine(_dense(x, at, shape), np.broadcast_to(y, shape)), 0
    )


def _matmul(x: Array, y: Array, flip_a: bool, flip_b: bool) -> Any:
    return (x.conj().T if flip_a else x) @ (y.conj().T if flip_b else y)


def _largest(x: Array, at: _Places, shape: list[int], axis: int) -> Array:
    """Take the maximum. The zeros that are left out do not count, unless there is nothing else."""
    largest = _dense(x, at, shape, x.min(initial=0)).max(axis)
    return np.where(_present(at, shape).any(axis), largest, 0)


def _softmax(x: Array, at: _Places, shape: list[int]) -> Array:
    logits = _dense(x, at, shape, -np.inf)
    total = np.logaddexp.reduce(logits, axis=-1, keepdims=True)
    return np.where(_present(at, shape), np.exp(logits - total), 0)


def _fill_rows(x: Array, value: Array, at: _Places, shape: list[int]) -> Array:
    result = _dense(x, at, shape)
    result[~_present(at, shape).any(1), 0] = value
    return result


def _bagged(x: Array, indices: list[int], ids: list[int], power: float) -> Array:
    bags = [x[indices][np.equal(ids, segment)] for segment in range(ids[-1] + 1)]
    return np.stack([bag.sum(0) / len(bag) ** power for bag in bags])


def _op(
    name: str,
    code: str,
    reference: Callable[..., Any],
    rule: Rule,
    accuracy: Accuracy = EXACT,
    dtypes: tuple[str, ...] = _VALUES,
    **more: Any,
) -> Op:
    return Op(f"sparse_{name}", code, reference, rule, dtypes, accuracy, since=(2, 0), **more)


def _to_dense(name: str, arguments: str, *how: Any, **more: Any) -> Op:
    return _op(name, f"tf.sparse.to_dense(tf.sparse.{name}({arguments}))", *how, **more)


OPS = [
    _op(
        "to_dense",
        f"tf.sparse.to_dense({_FIRST}, {{1}})",
        lambda x, fill, at, shape: _dense(x, at, shape, fill),
        _with_dense(lambda *_: []),
        dtypes=_VALUES + STRING,
    ),
    _to_dense("reorder", _FIRST, _dense, functools.partial(_scattered, arrange=list)),
    _to_dense("transpose", _FIRST, _of_one(np.transpose), _scattered),
    _to_dense(
        "reshape",
        _FIRST + ", [-1, {shape}[0]]",
        _of_one(lambda x: x.reshape(-1, len(x))),
        _scattered,
    ),
    _to_dense("expand_dims", _FIRST + ", {axis}", _of_one(np.expand_dims), _with_axis),
    _to_dense(
        "slice",
        _FIRST + ", {start}, {size}",
        _of_one(lambda x, start, size: x[tuple(map(slice, start, np.add(start, size)))]),
        _window,
    ),
    _to_dense(
        "retain",
        _FIRST + ", {keep}",
        lambda x, keep, **where: _dense(np.where(keep, x, 0), **where),
        _keeping,
        defined=filled,
    ),
    _to_dense(
        "concat",
        f"{{axis}}, [{_FIRST}, {_SECOND}]",
        _of_two(lambda x, y, axis: np.concatenate([x, y], axis)),
        rules.choosing(_with_sparse, axis=[0, 1, -1]),
        sloped=never,
    ),
    _to_dense(
        "add", f"{_FIRST}, {_SECOND}", _of_two(np.add), _with_sparse, ROUNDED, defined=finite
    ),
    _to_dense(
        "maximum",
        f"{_FIRST}, {_SECOND}",
        _of_two(np.maximum),
        _with_sparse,
        dtypes=PRECISE + INDICES,
        defined=regular,
        sloped=never,
    ),
    _to_dense("softmax", _FIRST, _softmax, _scattered, NORMWISE, PRECISE, defined=finite),
    _op(
        "fill_empty_rows",
        f"tf.sparse.to_dense(tf.sparse.fill_empty_rows({_FIRST}, {{1}})[0])",
        _fill_rows,
        _with_dense(lambda *_: [], _matrix),
    ),
    _op(
        "dense_add",
        f"tf.sparse.add({_FIRST}, {{1}})",
        _of_one(lambda x, y: x + y.reshape(x.shape)),
        _with_dense(lambda _, shape: shape),
        ROUNDED,
    ),
    _op(
        "multiply",
        f"tf.sparse.to_dense({_FIRST} * {{1}})",
        _where_present(np.multiply),
        _with_dense(_narrower),
        ROUNDED,
    ),
    _op(
        "divide",
        f"tf.sparse.to_dense({_FIRST} / {{1}})",
        _where_present(np.divide),
        _with_dense(_narrower),
        ROUNDED,
        FIELDS,
        defined=lambda x, y, **_: y.all(),
        kin="sparse_multiply",
    ),
    _op(
        "dense_matmul",
        f"tf.sparse.sparse_dense_matmul({_FIRST}, {{1}}, {{flip_a}}, {{flip_b}})",
        _of_one(_matmul),
        _product,
        SUMMED,
        FIELDS,
        defined=finite,
    ),
    _op(
        "reduce_sum",
        f"tf.sparse.reduce_sum({_FIRST}, {{axis}})",
        _of_one(np.sum),
        _with_axis,
        SUMMED,
    ),
    _op(
        "reduce_max",
        f"tf.sparse.reduce_max({_FIRST}, {{axis}})",
        _largest,
        _with_axis,
        dtypes=PRECISE + INDICES,
        defined=finite,
    ),
    *(
        _op(
            f"segment_{name}",
            f"tf.sparse.segment_{name}({{0}}, {{indices}}, {{ids}})",
            functools.partial(_bagged, power=power),
            _bags,
            SUMMED,
            FLOATS,
            defined=filled,
            kin="sparse_segment_sum",
        )
        for name, power in [("sum", 0), ("mean", 1), ("sqrt_n", 0.5)]
    ),
]
