"""The table of matrix products, solvers and factorisations.

An entry that needs a special matrix makes one of its operand, so that any operand will do, and a
gradient is by a general matrix. A factor that is unique only up to signs is reduced to what is.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfrepro.fuzz.dtypes import COMPLEX, COMPLEX_OF, FIELDS, INDICES, INEXACT, PRECISE, REAL_OF
from tfrepro.fuzz.ops import rules
from tfrepro.fuzz.ops.op import (
    NORMWISE,
    SUMMED,
    Array,
    Attributes,
    NoReference,
    Op,
    Operands,
    Rule,
    finite,
    regular,
    require,
)

_HERMITIAN = "{0} + tf.linalg.adjoint({0})"
_POSITIVE = "tf.matmul({0}, {0}, adjoint_b=True) + np.eye({n})"
_DOMINANT = "{0} + 16 * np.eye({n})"  # its eigenvalues have a positive real part, if it is `_small`
_EQUATIONS = ["ij,jk->ik", "ij,jk->", "ij,kj->jki", "ij,jk->k", "ii,ij->j", "...j,jk->k..."]


def _adjoint(x: Array) -> Array:
    return x.swapaxes(-1, -2).conj()


def _matmul(x: Array, y: Array, flip_a: bool = False, flip_b: bool = False) -> Any:
    x, y = (
        matrix.swapaxes(-1, -2) if flip else matrix for matrix, flip in ((x, flip_a), (y, flip_b))
    )
    return np.einsum("...ij,...jk->...ik", x, y)  # BLAS may skip a zero, and so lose a NaN


def _adjoint_matmul(x: Array, y: Array, flip_a: bool, flip_b: bool) -> Any:
    return _matmul(_adjoint(x) if flip_a else x, _adjoint(y) if flip_b else y)


def _sized(pick: Operands) -> Attributes:
    return {"n": pick.first(2, 3, square=True)[-1]}


def _sized_system(pick: Operands) -> Attributes:
    *batch, n = pick.first(2, 3, square=True)[:-1]
    pick.shaped([*batch, n, pick.integer(1, 3)])
    return {"n": n}


def _fit(pick: Operands) -> Attributes:
    pick.shaped([*pick.first(2, 3)[:-1], pick.integer(1, 2)])
    return {}


def _with_vector(pick: Operands) -> Attributes:
    *batch, _, columns = pick.first(2, 3)
    pick.shaped([*batch, columns])
    return {}


def _two_squares(pick: Operands) -> Attributes:
    pick.shaped(pick.first(2, 2, square=True))
    return {}


def _bands(count: int) -> Rule:
    """Make a rule that draws the right-hand sides, and then the matrix's bands."""

    def rule(pick: Operands) -> Attributes:
        *batch, n, _ = pick.first(2, 3)
        pick.shaped([*batch, count, n])
        return {}

    return rule


def _conditioned(x: Array, most: float = 1e3) -> bool:
    return regular(x) and bool((np.linalg.cond(x) < most).all())


def _invertible(x: Array, *others: Array, **_: Any) -> bool:
    return finite(*others) and _conditioned(x)


def _full_rank(x: Array, *others: Array) -> bool:
    """Say whether a matrix is conditioned well enough for a kernel that squares it."""
    return finite(*others) and _conditioned(x, 10)


def _small(x: Array, *others: Array, **_: Any) -> bool:
    return regular(x, *others) and bool(abs(x).sum(-1).max() < 13)


def _apart(values: Array) -> bool:
    """Say whether the vectors that belong to these values are well determined."""
    gaps = abs(values[..., None] - values[..., None, :]) + np.eye(values.shape[-1]) * 1e9
    return bool(gaps.min() > 0.05 * abs(values).max(initial=1))


def _positive(x: Array, n: int) -> Any:
    require(x.shape[-1] == n)
    return x @ _adjoint(x) + np.eye(n)


def _dominant(x: Array, n: int) -> Any:
    require(x.shape[-1] == n)
    return x + 16 * np.eye(n)


def _triangle(x: Array, lower: bool, adjoint: bool) -> Array:
    part = np.tril(x) if lower else np.triu(x)
    return _adjoint(part) if adjoint else part


def _tridiagonal(bands: Array) -> Any:
    above, middle, below = (bands[..., row, :, None] for row in range(3))
    n = bands.shape[-1]
    return above * np.eye(n, k=1) + middle * np.eye(n) + below * np.eye(n, k=-1)


def _bidiagonal(bands: Array) -> Any:
    n = bands.shape[-1]
    require(n > 1)
    return bands[..., 0, :, None] * np.eye(n) + bands[..., 1, :, None] * np.eye(n, k=-1)


def _expm(x: Array) -> Any:
    """Compute the matrix exponential, in extended precision since the squarings lose digits."""
    scaled = x.astype(np.result_type(x, np.longdouble)) / 128
    total = unit = np.eye(x.shape[-1])
    for n in range(11, 0, -1):
        total = unit + scaled @ total / n
    return np.linalg.matrix_power(total, 128)


def _sqrtm(x: Array, n: int) -> Any:
    """Compute a matrix's square root, by the iteration of Denman and Beavers."""
    root, inverse = _dominant(x, n) / 16, np.eye(n)
    for _ in range(7):
        root, inverse = (root + np.linalg.inv(inverse)) / 2, (inverse + np.linalg.inv(root)) / 2
    return 4 * root


def _qr(x: Array) -> Any:
    q, r = np.linalg.qr(x)
    return q * r.diagonal(0, -2, -1)[..., None, :]


def _singular_values(x: Array) -> Array:
    return np.linalg.svd(x, compute_uv=False)


def _polar(x: Array) -> Any:
    u, _, vh = np.linalg.svd(x, full_matrices=False)
    return u @ vh


def _linalg(
    name: str,
    arguments: str,
    reference: Callable[..., Any],
    rule: Rule,
    defined: Callable[..., Any],
    **more: Any,
) -> Op:
    code = f"tf.linalg.{name}({arguments})"
    return Op(name, code, reference, rule, more.pop("dtypes", FIELDS), NORMWISE, defined, **more)


OPS = [
    Op(
        "matmul",
        "tf.matmul({0}, {1}, {flip_a}, {flip_b})",
        _matmul,
        rules.product,
        INEXACT + INDICES,
        SUMMED,
    ),
    Op(
        "adjoint_matmul",
        "tf.matmul({0}, {1}, adjoint_a={flip_a}, adjoint_b={flip_b})",
        _adjoint_matmul,
        rules.product,
        COMPLEX,
        SUMMED,
        kin="matmul",
    ),
    Op(
        "matvec",
        "tf.linalg.matvec({0}, {1})",
        lambda x, y: _matmul(x, y[..., None])[..., 0],
        _with_vector,
        FIELDS,
        SUMMED,
    ),
    Op(
        "tensordot",
        "tf.tensordot({0}, {1}, 1)",
        lambda x, y: np.einsum("...i,ij->...j", x, y),
        rules.contraction,
        FIELDS,
        SUMMED,
    ),
    Op(
        "einsum",
        'tf.einsum("...i,ij->...j", {0}, {1})',
        lambda x, y: np.einsum("...i,ij->...j", x, y),
        rules.contraction,
        FIELDS,
        SUMMED,
    ),
    Op(
        "einsum_forms",
        "tf.einsum({equation}, {0}, {1})",
        lambda x, y, equation: np.einsum(equation, x, y),
        rules.choosing(_two_squares, equation=_EQUATIONS),
        FIELDS,
        SUMMED,
        lambda x, y, equation: finite(x, y) and len({*x.shape, *y.shape}) == 1,
        kin="einsum",
        since=(2, 1),
    ),
    Op("bias_add", "tf.nn.bias_add({0}, {1})", np.add, rules.bias, INEXACT + INDICES, SUMMED),
    Op(
        "trace",
        "tf.linalg.trace({0})",
        lambda x: np.trace(x, 0, -2, -1),
        rules.square,
        INEXACT + INDICES,
        SUMMED,
    ),
    Op(
        "cross",
        "tf.linalg.cross({0}, {1})",
        np.cross,
        rules.alike(2, 1, 3, last=3),
        PRECISE + INDICES,
        SUMMED,
        lambda x, y: x.shape[-1] == 3,
    ),
    Op("adjoint", "tf.linalg.adjoint({0})", _adjoint, rules.ranked(2), FIELDS),
    _linalg("det", "{0}", np.linalg.det, rules.square, finite),
    _linalg("inv", "{0}", np.linalg.inv, rules.square, _invertible),
    _linalg("solve", "{0}, {1}", np.linalg.solve, rules.system, _invertible),
    Op(
        "slogdet",
        "tf.linalg.slogdet({0})[1]",
        lambda x: np.linalg.slogdet(x)[1],
        rules.square,
        FIELDS,
        NORMWISE,
        _invertible,
    ),
    _linalg(
        "logdet",
        _POSITIVE,
        lambda x, n: np.linalg.slogdet(_positive(x, n))[1],
        _sized,
        _small,
        dtypes=PRECISE,
    ),
    _linalg(
        "cholesky", _POSITIVE, lambda x, n: np.linalg.cholesky(_positive(x, n)), _sized, _small
    ),
    _linalg(
        "cholesky_solve",
        f"tf.linalg.cholesky({_POSITIVE}), {{1}}",
        lambda x, y, n: np.linalg.solve(_positive(x, n), y),
        _sized_system,
        _small,
        since=(1, 13),
    ),
    _linalg(
        "triangular_solve",
        "{0}, {1}, {lower}, {adjoint}",
        lambda x, y, **how: np.linalg.solve(_triangle(x, **how), y),
        rules.choosing(rules.system, lower=[True, False], adjoint=[False, True]),
        lambda x, y, **how: finite(x) and _invertible(_triangle(x, **how), y),
    ),
    _linalg("lu_solve", "*tf.linalg.lu({0}), {1}", np.linalg.solve, rules.system, _invertible),
    _linalg(
        "lstsq", "{0}, {1}", lambda x, y: np.linalg.pinv(x) @ y, _fit, _full_rank, branches=True
    ),
    _linalg("pinv", "{0}", np.linalg.pinv, rules.ranked(2, 3), _full_rank, dtypes=PRECISE),
    _linalg(
        "tridiagonal_matmul",
        "{1}, {0}",
        lambda y, bands: _tridiagonal(bands) @ y,
        _bands(3),
        regular,
        since=(2, 0),
    ),
    _linalg(
        "tridiagonal_solve",
        "{1}, {0}",
        lambda y, bands: np.linalg.solve(_tridiagonal(bands), y),
        _bands(3),
        lambda y, bands: regular(y, bands) and _conditioned(_tridiagonal(bands), 100),
        since=(2, 0),
    ),
    _linalg(
        "banded_triangular_solve",
        "{1}, {0}",
        lambda y, bands: np.linalg.solve(_bidiagonal(bands), y),
        _bands(2),
        lambda y, bands: regular(y, bands) and _conditioned(_bidiagonal(bands), 100),
    ),
    _linalg("expm", "{0}", _expm, rules.square, _small, branches=True),
    _linalg("sqrtm", _DOMINANT, _sqrtm, _sized, _small),
    _linalg(
        "logm",
        _DOMINANT,
        NoReference(lambda x, n: _dominant(x, n).shape),
        _sized,
        _small,
        dtypes=COMPLEX,
    ),
    Op(
        "eigvalsh",
        f"tf.math.real(tf.linalg.eigvalsh({_HERMITIAN}))",
        lambda x: np.linalg.eigvalsh(x + _adjoint(x)),
        rules.square,
        FIELDS,
        NORMWISE,
        regular,
        result=REAL_OF,
    ),
    Op(
        "eigh",
        f"(lambda _, v: tf.math.real(v * tf.math.conj(v)))(*tf.linalg.eigh({_HERMITIAN}))",
        lambda x: abs(np.linalg.eigh(x + _adjoint(x))[1]) ** 2,
        rules.square,
        FIELDS,
        NORMWISE,
        lambda x: regular(x) and _apart(np.linalg.eigvalsh(x + _adjoint(x))),
        result=REAL_OF,
    ),
    Op(
        "eigvals",
        "tf.reduce_sum(tf.square(tf.linalg.eigvals({0})), -1)",  # their order is left open
        lambda x: np.trace(x @ x, 0, -2, -1),
        rules.square,
        FIELDS,
        NORMWISE,
        lambda x: _small(x) and _apart(np.linalg.eigvals(x)),
        result=COMPLEX_OF,
        since=(2, 3),
    ),
    Op(
        "singular_values",
        "tf.linalg.svd({0}, compute_uv=False)",
        _singular_values,
        rules.ranked(2, 3),
        FIELDS,
        NORMWISE,
        regular,
        result=REAL_OF,
    ),
    Op(
        "svd",
        "tf.matmul(*tf.linalg.svd({0})[1:], adjoint_b=True)",
        _polar,
        rules.ranked(2, 3),
        FIELDS,
        NORMWISE,
        lambda x: _conditioned(x, 20) and _apart(_singular_values(x)),
    ),
    Op(
        "qr",
        "(lambda q, r: q * tf.linalg.diag_part(r)[..., None, :])(*tf.linalg.qr({0}))",
        _qr,
        rules.ranked(2, 3),
        FIELDS,
        NORMWISE,
        lambda x: finite(x) and _conditioned(x[..., : x.shape[-2]], 100),
        since=(1, 13),
    ),
    Op(
        "matrix_norm",
        "tf.norm({0}, {kind}, [-2, -1])",
        lambda x, kind: np.linalg.norm(x, kind, (-2, -1)),
        rules.ranked(2, 3, kind=["fro", 1, 2]),
        PRECISE,
        NORMWISE,
        regular,
        branches=True,
        since=(1, 13),
    ),
]
