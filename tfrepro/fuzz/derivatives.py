"""The gradient oracle: finite differences of the NumPy reference, in float64.

TensorFlow applies the chain rule, so it promises a gradient only where every op on the way is
smooth. That is tested numerically, op by op, and needs nothing from the table.
"""

from collections.abc import Callable, Sequence

import numpy as np

from tfrepro.fuzz.dtypes import HALVES, limits, name_of, widened
from tfrepro.fuzz.ops.op import Array
from tfrepro.fuzz.program import Gradient, Loop, OpCall, Program, blocks_of, operands_of, walk
from tfrepro.fuzz.reference import Undefined, apply, evaluate
from tfrepro.fuzz.tolerance import Allowed

_STEP = 1e-4
_MOST_ELEMENTS = 8  # of the gradient that are checked
_FEW_TERMS = 2000
_LARGEST = 1e3  # beyond this a float32 cannot tell which side of a kink it is on
_PROBE = 1e-3
# A third difference is about _PROBE cubed where an op is smooth, _PROBE squared where its second
# derivative jumps, and _PROBE itself at a kink.
_ROUGH = 5e-8


def allowed_gradient(program: Program, gradient: Gradient) -> Allowed:
    source = program.input(gradient.source).value
    survey = _Survey(_downstream(program, gradient.source))
    count = min(source.size, _MOST_ELEMENTS // len(_units(source)))
    chosen = np.linspace(0, source.size - 1, count, dtype=int)
    try:
        weights = gradient.weights(evaluate(program, survey)[program.outputs[0]])

        def loss(point: Array) -> float:
            values = evaluate(program, apply, {gradient.source: point})
            return float((values[program.outputs[0]] * weights).sum().real)

        with np.errstate(all="ignore"):
            coarse, fine = (
                _differences(loss, widened(source), gradient, chosen, step)
                for step in (2 * _STEP, _STEP)
            )
    except Undefined:
        return Allowed.anything(source)
    if not np.isfinite([coarse, fine]).all():
        return Allowed.anything(source)
    steepness = min(survey.gain / survey.smallest, 1e30) ** gradient.order
    rounding = 100 * limits(survey.coarsest or name_of(source))[0] * steepness
    rounding *= max(1, weights.size / _FEW_TERMS) ** 0.5  # an element may sum over all the output
    cancellation = 1e-15 * weights.size / _STEP**gradient.order
    slack = 1e-3 * abs(fine).max(initial=0) + 10 * abs(coarse - fine).max(initial=0)
    slack += 1e-6 + (rounding + cancellation) * survey.largest
    value, free = np.zeros_like(widened(source)), np.ones(source.shape, bool)
    value.flat[chosen], free.flat[chosen] = fine, False
    shown = np.where(free, np.nan, np.round(value, 5) + 0.0).astype(source.dtype)
    return Allowed.near(shown, value, slack).unless(free)


def require_slope(call: OpCall, operands: Sequence[Array]) -> None:
    """Raise `Undefined` if the call would leave this oracle with nothing to say, or only zeros."""
    survey = _Survey(set())
    with np.errstate(all="ignore"):
        survey(call, operands)
    if not survey.last_slope:
        raise Undefined(f"{call.op.name} is flat")


def _differences(
    loss: Callable[[Array], float], point: Array, gradient: Gradient, chosen: Array, step: float
) -> Array:
    along = gradient.weights(point).conj() * step

    def slope(at: Array) -> float:
        return (loss(np.asarray(at + along)) - loss(np.asarray(at - along))) / (2 * step)

    function = loss if gradient.order == 1 else slope

    def partial(index: int, unit: complex) -> complex:
        before, after = point.copy(), point.copy()
        before.flat[index] -= step * unit
        after.flat[index] += step * unit
        return unit * (function(after) - function(before)) / (2 * step)

    return np.array([sum(partial(index, unit) for unit in _units(point)) for index in chosen])


def _units(like: Array) -> tuple[complex, ...]:
    """List the directions in which an element can move."""
    return (1, 1j) if like.dtype.kind == "c" else (1,)


def _downstream(program: Program, source: str) -> set[str]:
    reached, count = {source}, 0
    while count < len(reached):
        count = len(reached)
        for statement in walk(program.statements):
            results = [block.result for block in blocks_of(statement).values()]
            if reached.intersection([*operands_of(statement), *results]):
                reached.add(statement.name)
                if isinstance(statement, Loop):
                    reached |= {statement.carried, statement.row}
    return reached


class _Survey:
    """Arithmetic that notes how steep each op is, and raises `Undefined` if it is not smooth."""

    def __init__(self, moving: set[str]) -> None:
        self.gain = 1.0  # the most by which the ops can magnify an error
        self.last_slope = 0.0
        self.largest = 1.0
        self.smallest = 1.0  # a gradient may divide by it, in terms that then cancel
        self.coarsest: str | None = None  # a type on the way that has single precision
        self._moving = moving
        self._random = np.random.default_rng(0)

    def __call__(self, call: OpCall, operands: Sequence[Array]) -> Array:
        result = apply(call, operands)
        if not call.op.sloped(*operands, **call.attributes):
            raise Undefined(f"{call.op.name} has no gradient here")
        if call.dtype in HALVES:
            raise Undefined("too coarse for finite differences")
        if call.dtype in ("float32", "complex64"):
            self.coarsest = call.dtype
        for array in (*operands, result):
            if array.dtype.kind in "fc":
                size = abs(array).max(initial=0)
                if not size < _LARGEST:  # or NaN
                    raise Undefined("too large")
                self.largest = max(self.largest, size)
                self.smallest = abs(array).min(initial=self.smallest, where=abs(array) > _PROBE)
        self.last_slope = max(self._slope(call, operands) for _ in range(2))
        self.gain *= max(1, self.last_slope)
        return result

    def _slope(self, call: OpCall, operands: Sequence[Array]) -> float:
        # An operand that stays put is probed too if the op jumps, as rounding may tip it over.
        moves = [name in self._moving for name in call.operands]
        moves = moves if any(moves) else [True] * len(moves)
        steps = [
            self._direction(operand) if moving and operand.dtype.kind in "fc" else None
            for operand, moving in zip(operands, moves, strict=True)
        ]
        pairs = list(zip(operands, steps, strict=True))
        line = [
            apply(call, [x if step is None else np.asarray(x + k * step) for x, step in pairs])
            for k in range(-2, 3)
        ]
        curve = np.stack(line) * 1.0
        if not (abs(np.diff(curve, 3, axis=0)) <= _ROUGH * np.maximum(1, abs(curve[2]))).all():
            raise Undefined(f"{call.op.name} is not smooth here")
        return float(abs(np.diff(curve, axis=0)).max(initial=0)) / _PROBE

    def _direction(self, like: Array) -> Array:
        draws = self._random.uniform(-0.5, 0.5, like.shape)
        step = np.asarray(_PROBE * (draws + np.copysign(0.5, draws)))
        return (step + 1j * self._direction(like.real)) / 2 if like.dtype.kind == "c" else step
