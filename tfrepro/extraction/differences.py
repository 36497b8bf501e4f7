"""What a step gives on two releases, how that differs, and the check that says so."""

import ast
import contextlib
import json
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from tfrepro.replay.record import Array
from tfrepro.source.literals import literal
from tfrepro.source.parsing import parse, syntax_tree

_PROBE = Path(__file__).with_name("value_probe.py")
_MOST_COMPARED = 12  # values in a check. Of more, it has the one that is furthest off
_NUMPY = '_library("numpy", "")'

Aspect = Literal["shape", "dtype", "items", "text", "type"]


@dataclass(frozen=True)
class Tolerance:
    relative: float
    of_the_largest: float  # as a share of the tensor's largest value


# From a plain error down to the last digit. A search stays with the first that finds a difference.
TOLERANCES = (Tolerance(1e-2, 1e-4), Tolerance(1e-4, 1e-6), Tolerance(1e-2, 0), Tolerance(2e-8, 0))


class Value(msgspec.Struct, frozen=True):
    """A step's result, as the probe prints it."""

    shape: tuple[int | None, ...] | None = None
    dtype: str | None = None
    items: str | None = None
    text: str | None = None
    type: str = ""

    @property
    def array(self) -> Array:
        return np.frombuffer(bytes.fromhex(self.items or ""))


def probing(step_name: str, number: int) -> str:
    return f"_tfrepro_show({number}, {step_name})"


def with_the_probe(tree: ast.Module) -> bytes:
    """Write a script with the probe in it, after the imports so that it can still be forked."""
    imports = [
        at for at, node in enumerate(tree.body) if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    start = imports[-1] + 1 if imports else 0
    probe = syntax_tree(_PROBE.read_text()).body[1:]
    body = [*tree.body[:start], *probe, *tree.body[start:]]
    return ast.unparse(ast.Module(body, [])).encode(errors="backslashreplace")


def values_in(stdout: str) -> dict[int, Value]:
    """Read what each step gave the first time."""
    values: dict[int, Value] = {}
    for line in re.findall(r"(?m)^tfrepro-value (.*)", stdout):
        with contextlib.suppress(ValueError, TypeError):
            number, described = json.loads(line)
            values.setdefault(number, msgspec.convert(described, Value))
    return values


def difference(one: Value | None, other: Value | None, tolerance: Tolerance) -> Aspect | None:
    """Name the first aspect in which two values differ. One that is missing differs in none."""
    if one is None or other is None:
        return None
    if (one.text == "None") != (other.text == "None"):
        return "text"
    if None not in (one.shape, other.shape) and one.shape != other.shape:
        return "shape"
    if one.items and other.items and _is_off(one.array, other.array, tolerance).any():
        return "items"
    if None not in (one.dtype, other.dtype) and one.dtype != other.dtype:
        return "dtype"
    if one.text and other.text:
        is_comparable = _is_exact(one.text) and _is_exact(other.text)
        if is_comparable and one.text != other.text:
            return "text"
    return "type" if one.type != other.type else None


def _is_exact(text: str) -> bool:
    """Tell whether a text spells a value, and one without fractions whose last digits may vary."""
    tree = parse(text)
    nodes = list(ast.walk(tree)) if tree else [ast.Name("")]
    return not any(
        isinstance(node, ast.Name | ast.Call) or isinstance(getattr(node, "value", 0), float)
        for node in nodes
    )


def _is_off(actual: Array, expected: Array, tolerance: Tolerance) -> Array:
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    absolute = tolerance.of_the_largest * largest
    with np.errstate(all="ignore"):
        is_close = np.isclose(actual, expected, tolerance.relative, absolute, equal_nan=True)
    return ~np.asarray(is_close)


def check_of(name: str, wrong: Value, right: Value, tolerance: Tolerance) -> str:
    """Write the plain comparison that the right value passes and the wrong one fails."""
    aspect = difference(wrong, right, tolerance)
    if aspect == "shape":
        shape = f"tuple({name}.shape)" if right.dtype else f"{_NUMPY}.shape({name})"
        return f"{_NUMPY}.testing.assert_equal({shape}, {right.shape})"
    if aspect == "dtype":
        return f"assert {name}.dtype == {right.dtype!r}"
    if aspect == "type":
        return f"{_NUMPY}.testing.assert_equal(type({name}).__name__, {right.type!r})"
    if aspect == "items":
        return _comparison_of_numbers(name, wrong, right, tolerance)
    if wrong.text == "None":
        return f"assert {name} is not None"
    if right.text == "None":
        return f"assert {name} is None"
    if right.text in ("True", "False"):
        return f"assert {name}" if right.text == "True" else f"assert not {name}"
    if right.shape is not None:
        return f"{_NUMPY}.testing.assert_array_equal({name}, {right.text})"
    return f"{_NUMPY}.testing.assert_equal({name}, {right.text})"


def _comparison_of_numbers(name: str, wrong: Value, right: Value, tolerance: Tolerance) -> str:
    shape = tuple(size or 0 for size in right.shape or ())
    expected = right.array.reshape(shape)
    if expected.size > _MOST_COMPARED and (right.dtype or expected.ndim == 1):
        is_off = _is_off(wrong.array, right.array, tolerance)
        error = np.nan_to_num(np.abs(wrong.array - right.array), nan=math.inf)
        place = np.unravel_index(np.argmax(np.where(is_off, error, -1)), shape)
        name, expected = f"{name}[{', '.join(map(str, place))}]", np.asarray(expected[place])
    if right.dtype and re.match("u?int|bool", right.dtype):
        exact = expected.astype(bool if right.dtype == "bool" else int).tolist()
        return f"{_NUMPY}.testing.assert_array_equal({name}, {literal(exact)})"
    digits = 1 - math.floor(math.log10(tolerance.relative / 10))
    short = np.array([float(f"{value:.{digits}g}") for value in expected.ravel().tolist()])
    margin = (
        ""
        if np.array_equal(short, expected.ravel(), equal_nan=True)
        else f", rtol={tolerance.relative / 10:g}"
    )
    if right.dtype == "bfloat16":
        name = f'_library("tensorflow", "cast")({name}, "float32")'
    items = literal(short.reshape(expected.shape).tolist())
    return f"{_NUMPY}.testing.assert_allclose({name}, {items}{margin})"
