"""Which answers are right? Those that a correct but unlucky TensorFlow could give.

The program is run many times with arithmetic that is wrong in every way that is allowed. How far
its outputs then scatter is its conditioning, whatever the ops, and that sets the tolerance.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tfrepro.fuzz.dtypes import COMPLEX, INEXACT, limits, name_of, numpy_type, widened
from tfrepro.fuzz.ops.op import Accuracy, Array
from tfrepro.fuzz.program import OpCall, Program
from tfrepro.fuzz.reference import Undefined, apply, evaluate, outputs_of

_RUNS = 48
_ULPS = {
    Accuracy.ROUNDED: 3,
    Accuracy.SUMMED: 4,
    Accuracy.FITTED: 6,
    Accuracy.NORMWISE: 6,
    Accuracy.FILTERED: 6,
}
_MARGIN = 3  # times the scatter, on each side
_HOPELESS = 0.25  # with more scatter than this, relative to the value, any answer is right


@dataclass(frozen=True)
class Allowed:
    """For each element of one output, the best answer and the range of right ones.

    For a complex number, `low` and `high` are opposite corners of a square.
    """

    value: Array
    low: Array
    high: Array
    nan: Array  # whether NaN is right too; for strings and complex numbers, whether anything is

    @classmethod
    def anything(cls, like: Array) -> "Allowed":
        return cls.exactly(like).unless(np.ones(like.shape, bool))

    @classmethod
    def near(cls, value: Array, centre: Array, slack: Array | float) -> "Allowed":
        corner = slack * (1 + 1j) if centre.dtype.kind == "c" else slack
        low, high = np.asarray(centre - corner), np.asarray(centre + corner)
        return cls(value, low, high, np.asarray(np.isnan(centre)))

    @classmethod
    def exactly(cls, value: Array) -> "Allowed":
        wide = widened(value)
        return cls(value, wide, wide, np.asarray(wide != wide))

    def unless(self, free: Array) -> "Allowed":
        """Allow the same, and any answer where `free` is set."""
        dtype = self.low.dtype
        if dtype.kind in "Oc":
            return Allowed(self.value, self.low, self.high, self.nan | free)
        if dtype.kind in "iu":
            ends = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
        else:
            ends = np.array([-np.inf, np.inf] if dtype.kind == "f" else [False, True])
        low, high = np.where(free, ends[0], self.low), np.where(free, ends[1], self.high)
        return Allowed(self.value, low, high, self.nan | free)

    @property
    def excludes_something(self) -> bool:
        """Whether any answer at all would be wrong."""
        free = Allowed.anything(self.value)
        if self.low.dtype.kind in "Oc":
            return not self.nan.all()
        return bool(((self.low != free.low) | (self.high != free.high)).any())

    def wrong(self, found: Array) -> Array:
        found = widened(found)
        inside = (self.low.real <= found.real) & (found.real <= self.high.real)
        if found.dtype.kind == "c":
            inside &= (self.low.imag <= found.imag) & (found.imag <= self.high.imag)
        excused = self.nan if found.dtype.kind in "Oc" else self.nan & np.isnan(found)
        return np.asarray(~(inside | excused))


def narrow(value: Array) -> Allowed:
    """Allow only the reference's rounding. Most answers pass, which spares them the many runs."""
    is_inexact = name_of(value) in INEXACT
    return _around(value, widened(value)[None]) if is_inexact else Allowed.exactly(value)


def allowed_outputs(program: Program) -> list[Allowed]:
    best = outputs_of(program, evaluate(program))
    try:
        runs = [outputs_of(program, evaluate(program, _Sloppy(run))) for run in range(_RUNS)]
    except Undefined:  # rounding decides whether the program means anything
        return [Allowed.anything(value) for value in best]
    allowed = []
    for value, *others in zip(best, *runs, strict=True):
        samples = widened(np.stack([value, *others]))
        if name_of(value) in INEXACT:
            allowed.append(_around(value, samples))
        else:
            allowed.append(Allowed.exactly(value).unless((samples != value).any(0)))
    return allowed


def _around(value: Array, samples: Array) -> Allowed:
    """Allow the spread of the samples, of which the first is the value."""
    eps, tiny = limits(name_of(value))
    with np.errstate(all="ignore"):
        size = np.fmax.reduce(abs(samples))
        rounding = 4 * eps * size + 2 * tiny
        if samples.dtype.kind == "c":
            scatter = 2 * np.nan_to_num(abs(samples - samples[0]), nan=np.inf, posinf=np.inf).max(0)
            allowed = Allowed.near(value, samples[0, ...], (_MARGIN + 0.5) * scatter + rounding)
        else:
            low, high = np.fmin.reduce(samples), np.fmax.reduce(samples)
            scatter = np.where(low == high, 0, high - low)
            slack = _MARGIN * scatter + rounding
            slack = np.where(np.isfinite(slack), slack, 0)
            nan = np.asarray(np.isnan(samples).any(0))
            allowed = Allowed(value, low - slack, high + slack, nan)
        # Scatter around zero is plain cancellation, unless it is large in itself.
        return allowed.unless(np.isinf(scatter) | (scatter > _HOPELESS * np.maximum(size, 1)))


def _sizes(value: Array) -> Array:
    return np.where(np.isfinite(value), abs(value), 0)


def _largest(value: Array) -> float:
    return float(_sizes(value).max(initial=0))


class _Sloppy:
    """One way of being wrong within the rules. Each run has its own habits."""

    def __init__(self, run: int) -> None:
        self._random = np.random.default_rng(run)
        self._keeps_precision = run % 4 == 0  # as a fused kernel does
        self._errs = run % 8 > 1
        # Noise never makes two numbers equal, but rounding to a coarse grid does.
        self._grid = 2 ** (run // 8) if run % 8 == 1 else 0

    def __call__(self, call: OpCall, operands: Sequence[Array]) -> Array:
        operands = [self._vary_zeros(operand) for operand in operands]
        other = call.op.alternative if self._random.random() < 0.5 else None
        if call.dtype not in INEXACT:
            return apply(call, operands, other)
        eps, tiny = limits(call.dtype)
        accuracy = call.op.accuracy
        error = eps * _ULPS.get(accuracy, 0) * self._errs
        if call.dtype in COMPLEX:  # each operation is several real ones
            error *= 2
        if error:
            normwise = accuracy is Accuracy.NORMWISE
            operands = [self._shake(operand, error, normwise) for operand in operands]
        result = apply(call, operands, other)
        if error:
            result = self._shake(result, error, accuracy is Accuracy.NORMWISE)
            if accuracy in (Accuracy.FITTED, Accuracy.NORMWISE):
                result = result + error * self._noise(result)
            elif accuracy is Accuracy.FILTERED:
                result = result + error * max(map(_largest, operands)) * self._noise(result)
        elif self._grid and accuracy is not Accuracy.EXACT:
            step = eps * self._grid
            unit = np.ldexp(step, np.frexp(abs(result))[1])
            result = np.where(
                np.isfinite(result) & (unit > 0), np.round(result / unit) * unit, result
            )
            if accuracy in (Accuracy.FITTED, Accuracy.NORMWISE):
                result = np.where(abs(result) < step, 0, result)
        if self._random.random() < 0.5:  # TensorFlow flushes subnormal numbers, in some kernels
            result = np.where(abs(result) < tiny, 0, result)
        result = np.asarray(result)
        return result if self._keeps_precision else widened(result.astype(numpy_type(call.dtype)))

    def _noise(self, like: Array) -> Array:
        noise = self._random.uniform(-1, 1, like.shape)
        return noise + 1j * self._noise(like.real) if like.dtype.kind == "c" else noise

    def _shake(self, value: Array, error: float, normwise: bool) -> Array:
        if value.dtype.kind not in "fc":
            return value
        shift = error * (_largest(value) if normwise else _sizes(value)) * self._noise(value)
        return np.where(shift == 0, value, value + shift)

    def _vary_zeros(self, value: Array) -> Array:
        """Vary the signs of zeros, as rewrites are free to."""
        if value.dtype.kind != "f":
            return value
        return np.where(value == 0, np.copysign(0, self._noise(value)), value)
