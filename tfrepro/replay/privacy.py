"""Passes that take the user's own values out of a plan, and a list of those that are left."""

import ast
import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from tfrepro.replay.data import FILLERS, Datum
from tfrepro.replay.plan import Change, Plan
from tfrepro.shrinking.structure import chunks

_MOST_CHUNKS = 64  # of one tensor's values, that are tried in a pass


def _with_own_values(plan: Plan) -> dict[int, Datum]:
    return {number: datum for number, datum in plan.selection.data.items() if datum.own_count}


def make_up_data(plan: Plan) -> Iterator[Change]:
    """Make up whole tensors of the same shape and type: all at once, and then fewer."""
    own = _with_own_values(plan)
    for model in plan.restored & plan.selection.code.keys():  # alike, they take one line
        weights = plan.record.steps[model].weights
        for filler in FILLERS[:2]:
            made_up = {number: plan.selection.data[number].made_up(filler) for number in weights}
            yield {"data": {**plan.data, **made_up}}
    for chunk in chunks(list(own)):
        for filler in FILLERS:
            made_up = {number: own[number].made_up(filler) for number in chunk}
            yield {"data": {**plan.data, **made_up}}


def keep_few_values(plan: Plan) -> Iterator[Change]:
    """Make up all of a tensor but the values that matter."""
    for number, datum in _with_own_values(plan).items():
        assert datum.own is not None
        parts = [range(datum.own_count)[part.start : part.stop] for part in _parts(datum.own_count)]
        if datum.own.dtype.kind == "f":  # NaN, infinity and zero are the usual suspects
            values = datum.own[datum.kept]
            parts.insert(0, np.flatnonzero(np.isfinite(values) & (values != 0)))  # type: ignore[arg-type]
        for part in parts:
            yield {"data": {**plan.data, number: datum.without(np.asarray(part, int))}}


def _parts(count: int) -> Iterator[Any]:
    return itertools.islice(chunks(range(count)), 1, _MOST_CHUNKS)


def round_values(plan: Plan) -> Iterator[Change]:
    for number, datum in _with_own_values(plan).items():
        for digits in (1, 2, 4):
            yield {"data": {**plan.data, number: datum.rounded(digits)}}


def make_up_constants(plan: Plan) -> Iterator[Change]:
    """Make up texts, and round fractions."""
    own = plan.selection.own_constants
    texts = sorted((each for each in own if isinstance(each, str | bytes) and each), key=repr)
    taken = {*own, *plan.constants.values()}
    words = (word for word in _words() if word not in taken and word.encode() not in taken)
    made_up = {
        text: word if isinstance(text, str) else word.encode()
        for text, word in zip(texts, words, strict=False)
    }
    for chunk in chunks(texts):
        yield {"constants": {**plan.constants, **{text: made_up[text] for text in chunk}}}
    for number in sorted(each for each in own if isinstance(each, float)):
        for short in 1.0, float(f"{number:.1g}"), float(f"{number:.3g}"):
            yield {"constants": {**plan.constants, number: short}}


def rename_members(plan: Plan) -> Iterator[Change]:
    """Rename the project's attributes and methods. The library may look one up by its name."""
    for chunk in chunks(sorted(plan.selection.own_names)):
        yield {"renamed": plan.renamed.union(chunk)}


def _words() -> Iterator[str]:
    for length in itertools.count(1):
        yield from map("".join, itertools.product("bcdefghijk", repeat=length))


def own_values_in(script: ast.Module, plan: Plan) -> list[str]:
    """List the values of the user's that a script made from this plan still holds."""
    own = set(plan.selection.own_constants)
    for datum in plan.selection.data.values():
        own.update(datum.own_values)
    # float("nan") is written with a text, and -2 with a 2.
    spelled = {
        str(each).lstrip("-") for each in own if isinstance(each, float) and not math.isfinite(each)
    }
    own |= spelled | {abs(each) for each in own if isinstance(each, int | float)}
    constants = sorted(
        (node for node in ast.walk(script) if isinstance(node, ast.Constant)),
        key=lambda node: (node.lineno, node.col_offset),
    )
    kept = [
        node.value
        for node in constants
        if node.value in own
        and node.value not in (0, 1, 2, "", None)
        and node.value not in np.sctypeDict
    ]
    return list(dict.fromkeys(value if value in spelled else repr(value) for value in kept))
