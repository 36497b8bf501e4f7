"""Other inputs for a program, which fill the rows beside its own in a batch or a pipeline."""

import contextlib
from dataclasses import replace

import numpy as np

from tfrepro.fuzz.ops.op import Array, Shape
from tfrepro.fuzz.program import Loop, Program, walk
from tfrepro.fuzz.reference import Undefined, evaluate_everywhere


def neighbouring_values(program: Program) -> dict[str, Array]:
    """Choose new values for as many fed inputs as can have them.

    With all of them the program is still valid, and each of its tensors keeps its shape.
    """
    loops = (statement for statement in walk(program.statements) if isinstance(statement, Loop))
    in_the_text = {loop.trips for loop in loops if loop.unrolled}
    changed: dict[str, Array] = {}
    for given in program.inputs:
        if given.kind != "fed" or given.name in in_the_text:
            continue
        # Without a reference, nothing tells which other numbers the op accepts.
        for value in _variations(given.value, only_reordered=not program.has_reference):
            with contextlib.suppress(Undefined):
                if _shapes(program, changed | {given.name: value}) == _shapes(program, {}):
                    changed[given.name] = value
                    break
    return changed


def _variations(value: Array, *, only_reordered: bool) -> list[Array]:
    offers = [np.roll(value, 1)] if value.size > 1 else []
    if value.dtype.kind == "b":
        offers += [~value]
    elif value.dtype.kind in "iufc" and not only_reordered:
        one = np.ones_like(value)
        offers += [np.add(value, one), np.subtract(value, one)]
    return [np.asarray(offer) for offer in offers if repr(offer.tolist()) != repr(value.tolist())]


def _shapes(program: Program, changed: dict[str, Array]) -> dict[str, Shape]:
    inputs = (
        replace(given, value=changed.get(given.name, given.value)) for given in program.inputs
    )
    values = evaluate_everywhere(replace(program, inputs=tuple(inputs)))
    return {name: value.shape for name, value in values.items()}
