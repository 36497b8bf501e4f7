"""The grid's fixed inputs: values for each form of an op, as far as TensorFlow defines a result."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from tfrepro.fuzz.dtypes import COMPLEX, FIELDS, FLOATS, numpy_type
from tfrepro.fuzz.op_grid import forms
from tfrepro.fuzz.op_grid.forms import Form, Slot
from tfrepro.fuzz.ops import BULKY
from tfrepro.fuzz.ops.op import FITTED, Array, NoReference, Op, Palette, never
from tfrepro.fuzz.oracles import CrashOracle, Oracle, RoughOracle
from tfrepro.fuzz.program import Gradient, Program
from tfrepro.fuzz.reference import Undefined
from tfrepro.fuzz.values import special_palettes, usual_palettes

_TRIES = 6  # for each shape
_MOST_ORDINARY_FORMS = 3
_PERIODS = (61, 59, 53, 47, 43)  # primes, so that no two rows or shards of a large input are alike
_QUARTERS = tuple(number / 4 for number in range(-8, 9))  # their sums are exact in any order
# No two are equal and none is at a kink, so most ops are smooth on one of these sets. None is near
# zero either, where a quotient is so steep that the tolerance would pass anything.
_STEPS = [(step + 0.3) / 83 for step in range(83)]
_SMOOTH = (
    tuple(round((-1) ** place * (0.4 + 2 * step), 3) for place, step in enumerate(_STEPS)),
    tuple(round(0.2 + 0.7 * step, 3) for step in _STEPS),
    tuple(round(1.2 + 1.8 * step, 3) for step in _STEPS),
)

_AT_ZERO = (0, 1, -1, 2, 0.5)  # where a formula for a gradient may divide by zero
_EDGES = (
    ("odd", forms.THIN),
    ("odd", forms.SINGLE),
    ("empty", forms.NO_ROWS),
    ("empty", forms.NO_COLUMNS),
)
# A long axis costs them its square or its cube, so they get many small matrices.
_SUPERLINEAR = {
    *("diag", "tensor_diag", "tridiagonal_matmul", "tridiagonal_solve", "banded_triangular_solve"),
    *("singular_values", "svd", "qr", "pinv", "lstsq", "matrix_norm"),
}

# Gives the places in a palette of this length, for the operand with this number.
Layout = Callable[[Slot, int, int], Array]


@dataclass(frozen=True)
class Sample:
    """One input for an op, with the oracle that judges its result."""

    kind: str  # ordinary, special, odd, empty or large
    oracle: Oracle

    @property
    def program(self) -> Program:
        return self.oracle.program


Batch = list[Sample]  # of one form, so one trace and one compilation serve them all


def value_batches(op: Op, dtype: str) -> list[Batch]:
    """Give the inputs on which the op's result is checked, the plainest first."""
    batches = [[*usual, *_special(form)] for form, usual in _ordinary_forms(op, dtype)]
    for kind, shapes in _EDGES:
        batches.append(_first(_usual(kind, form, 1) for form in _edges(op, dtype, kind, shapes)))
    if not any(batch and batch[0].kind == "empty" for batch in batches):
        batches.append(_first(map(_unpromised, _edges(op, dtype, "empty", forms.NO_ROWS))))
    batches.append(_first(_large(op, dtype)))
    return list(filter(None, batches))


def gradient_batches(op: Op, dtype: str) -> list[Batch]:
    """Give the inputs on which its gradient is checked, by each operand in turn."""
    if dtype not in FIELDS:
        return []
    small = list(forms.forms(op, dtype, forms.SMALL, tries=_TRIES))
    samples = _first_smooth("ordinary", small, _scattered)
    if not samples:
        return []
    if op.has_reference:
        lone_zeros = [zeroed for sample in samples for zeroed in _with_a_zero(sample.program)]
        samples += (
            _first(_sloped("special", form, _AT_ZERO, _paired) for form in small[:2]) + lone_zeros
        )
    for kind, shapes in _EDGES:
        samples += _first_smooth(kind, _edges(op, dtype, kind, shapes), _scattered)
    if dtype == "float32":  # finite differences of this size take too long for every type
        samples += _first_smooth("large", itertools.islice(_large_forms(op, dtype), 1), _periodic)
    return [[sample] for sample in samples]


def _edges(op: Op, dtype: str, kind: str, shapes: forms.Shapes) -> Iterator[Form]:
    for form in forms.forms(op, dtype, shapes, tries=_TRIES, broadcasts=kind == "odd"):
        if kind != "empty" or 0 in form.sizes:  # a rule may insist on a shape of its own
            yield form


def _large_forms(op: Op, dtype: str) -> Iterator[Form]:
    shapes, least = forms.LARGE, 30_000
    if "string" in (dtype, op.result_for(dtype)):
        shapes, least = forms.MANY_STRINGS, 4000
    elif op.name in _SUPERLINEAR:
        shapes = forms.MANY_MATRICES
    return (form for form in forms.forms(op, dtype, shapes, tries=2) if form.sizes[0] > least)


def _first(batches: Iterable[Batch]) -> Batch:
    return next(filter(None, batches), [])


def _sample(kind: str, program: Program, judge: type[Oracle] = Oracle) -> Batch:
    """Give the one sample, or none if the program is not defined."""
    try:
        return [Sample(kind, RoughOracle(program) if kind == "large" else judge(program))]
    except Undefined:
        return []


def _ordinary_forms(op: Op, dtype: str) -> Iterator[tuple[Form, Batch]]:
    """Give a few forms with unlike attributes, and their samples of everyday values."""
    most = 1 if op in BULKY else _MOST_ORDINARY_FORMS
    taken: list[Form] = []
    for form in forms.forms(op, dtype, forms.ORDINARY, tries=_TRIES):
        if taken and form.slots[0] != taken[0].slots[0]:
            return
        if usual := _usual("ordinary", form):
            taken.append(form)
            yield form, usual
        if len(taken) == most:
            return


def _usual(kind: str, form: Form, most: int | None = None) -> Batch:
    palettes = usual_palettes(form.dtype)
    if all(slot.among for slot in form.slots):
        palettes = palettes[:1]
    samples = (_sample(kind, _filled(form, palette, _scattered)) for palette in palettes)
    return list(itertools.islice(itertools.chain.from_iterable(samples), most))


def _special(form: Form) -> Batch:
    batch = _at_infinity(form)
    if all(slot.among for slot in form.slots) or (
        form.dtype != "string" and not form.op.has_reference  # a witness may be as lost as any
    ):
        return batch
    for palette in special_palettes(form.dtype):
        batch += _sample("special", _filled(form, palette, _paired)) or _tolerated(form, palette)
    return batch


def _tolerated(form: Form, palette: Palette) -> Batch:
    """Use those of the values for which the op is defined, as a division is not for 0."""
    kept: Palette = ()
    batch: Batch = []
    for value in palette:
        if found := _sample("special", _filled(form, (*kept, value), _paired)):
            kept, batch = (*kept, value), found
    return batch if len(kept) > 1 else []


def _at_infinity(form: Form) -> Batch:
    """Make samples at infinity, where a special function has no reference but a known limit."""
    known = form.op.reference
    if not isinstance(known, NoReference) or known.limit is None:
        return []
    at_the_limit = replace(
        form.op,
        reference=lambda *operands, **_: np.full_like(operands[-1], known.limit),
        defined=lambda *operands, **_: np.isposinf(operands[-1]).all(),
        accuracy=FITTED,
    )
    slots = (*form.slots[:-1], replace(form.slots[-1], among=(math.inf,)))
    return _sample("special", _filled(replace(form, op=at_the_limit, slots=slots), (), _scattered))


def _unpromised(form: Form) -> Batch:
    """Make samples with an empty batch. Many ops define nothing for it, and cuDNN aborts there."""
    lenient = replace(form.op, reference=lambda *_, **__: 0, defined=lambda *_, **__: True)
    program = _filled(replace(form, op=lenient), usual_palettes(form.dtype)[0], _scattered)
    return _sample("empty", program, CrashOracle)


def _large(op: Op, dtype: str) -> Iterator[Batch]:
    palettes = usual_palettes(dtype)
    if dtype in FLOATS:
        palettes = [_QUARTERS, _QUARTERS[9:]]
    if dtype not in ("string", "bool"):
        palettes = [*palettes, (1, 1, -1) if "uint" not in dtype else (1,)]  # for products
    for form in _large_forms(op, dtype):
        for palette in palettes:
            yield _sample("large", _filled(form, palette, _periodic))


def _first_smooth(kind: str, candidates: Iterable[Form], layout: Layout) -> Batch:
    for form in candidates:
        for palette in _SMOOTH:
            if form.dtype in COMPLEX:
                palette = tuple(np.add(palette, 1j * np.roll(palette, 30)))
            if samples := _sloped(kind, form, palette, layout):
                return samples
    return []


def _sloped(kind: str, form: Form, palette: Palette, layout: Layout) -> Batch:
    """Give a sample for each operand by which the gradient can be judged."""
    program = _filled(form, palette, layout)
    if program.statements[0].dtype not in FIELDS:
        return []
    batch = []
    for given in program.inputs:
        if given.dtype in FIELDS:
            batch += _sample(kind, replace(program, gradient=Gradient(given.name, order=1)))
    if kind == "empty" or not program.has_reference:  # an error still shows, or a witness judges
        return batch if form.op.sloped is not never else []
    return _judged(batch)


def _with_a_zero(program: Program) -> Batch:
    """Zero one element of the gradient's source, for ops that zeros in all operands would break."""
    inputs = []
    for given in program.inputs:
        value = given.value.copy()
        if program.gradient and given.name == program.gradient.source:
            value.flat[:1] = 0  # which finite differences always check
        inputs.append(replace(given, value=value))
    return _judged(_sample("special", replace(program, inputs=tuple(inputs))))


def _judged(batch: Batch) -> Batch:
    return [sample for sample in batch if sample.oracle.allowed[0].excludes_something]


def _filled(form: Form, palette: Palette, layout: Layout) -> Program:
    values = []
    for number, slot in enumerate(form.slots):
        own = slot.among or (palette if slot.dtype == form.dtype else usual_palettes(slot.dtype)[0])
        choices = np.array(own, numpy_type(slot.dtype))
        values.append(np.resize(choices[layout(slot, number, len(own))], slot.shape))
    return form.program(values)


def _scattered(slot: Slot, number: int, length: int) -> Array:
    return _shuffled(length, number)[: math.prod(slot.shape)]


def _paired(slot: Slot, number: int, length: int) -> Array:
    """Put each value of one operand beside each value of the next."""
    places = np.arange(math.prod(slot.shape))
    return (places + number * (places // length)) % length


def _periodic(slot: Slot, number: int, length: int) -> Array:
    """Repeat a short pattern, which a script can write out."""
    row = math.prod(slot.shape[1:])
    is_a_stack_of_matrices = len(slot.shape) == 3 and row <= 16  # which must each be valid
    return _shuffled(length, number)[: 3 * row if is_a_stack_of_matrices else _PERIODS[number]]


@functools.cache
def _shuffled(length: int, seed: int) -> Array:
    """Go through a palette again and again, each time in another order."""
    chance = np.random.RandomState(seed)  # whose numbers NumPy promises to keep
    return np.concatenate([chance.permutation(length) for _ in range(500 // length + 1)])
