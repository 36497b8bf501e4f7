"""Data as a script spells it, and the checks that compare two releases' values."""

import ast

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from tfrepro.extraction.differences import TOLERANCES, Value, check_of, difference
from tfrepro.replay.data import FILLERS, Datum
from tfrepro.replay.imports import with_imports
from tfrepro.replay.naming import with_plain_names
from tfrepro.replay.record import Seen

SHAPES = arrays.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=5)
OWN = arrays.arrays(st.sampled_from(["float32", "float64", "int32", "bool"]), SHAPES)


def run(code, **names):
    tree = ast.fix_missing_locations(with_imports(ast.parse(code), {}))
    exec(compile(tree, "script.py", "exec"), names)
    return names


def datum_of(own):
    return Datum.of(Seen("array", own.shape, own.dtype.name), own)


@given(OWN, st.data())
def test_a_script_gets_the_values_that_were_kept_and_no_others(own, data):
    places = data.draw(st.sets(st.sampled_from(range(own.size)))) if own.size else set()
    places = np.array(sorted(places), int)
    expected = own.copy()
    expected.flat[places] = 1
    spelled = run(datum_of(own).without(places).code("x"))["x"]
    np.testing.assert_array_equal(spelled, expected, strict=own.size > 0)


@given(OWN, st.sampled_from(FILLERS))
def test_made_up_data_has_the_shape_and_type_and_nothing_else_of_the_user_s(own, filler):
    code = datum_of(own).made_up(filler).code("x")
    assert code == datum_of(np.zeros_like(own)).made_up(filler).code("x")
    spelled = run(code)["x"]
    assert (spelled.shape, spelled.dtype) == (own.shape, own.dtype)


def test_a_smaller_shape_keeps_the_rows_that_it_is_asked_for():
    own = np.arange(12.0).reshape(4, 3)
    np.testing.assert_array_equal(run(datum_of(own).resized(4, 2, 2).code("x"))["x"], own[2:])


def value_of(array):
    return Value(
        shape=array.shape, dtype=array.dtype.name, items=array.astype(float).tobytes().hex()
    )


FLOATS = arrays.arrays("float32", arrays.array_shapes(min_dims=0, max_dims=2, max_side=5))


@given(FLOATS, st.data(), st.sampled_from(TOLERANCES))
def test_a_check_passes_the_right_value_and_fails_the_wrong_one(right, data, tolerance):
    wrong = data.draw(arrays.arrays("float32", st.sampled_from([right.shape, (*right.shape, 1)])))
    if difference(value_of(wrong), value_of(right), tolerance) is None:
        largest = np.abs(right[np.isfinite(right)].astype(float)).max(initial=0)
        np.testing.assert_allclose(wrong.astype(float), right, rtol=0.02, atol=largest / 1000)
        return
    check = check_of("x", value_of(wrong), value_of(right), tolerance)
    run(check, x=right)
    with pytest.raises(AssertionError):
        run(check, x=wrong)


@pytest.mark.parametrize(
    ("wrong", "right"),
    [("{'loss': 0.30000001}", "{'loss': 0.3}"), ("[<A at 0x1>]", "[<A at 0x2>]")],
)
def test_last_digits_and_addresses_in_a_text_are_no_difference(wrong, right):
    assert difference(Value(text=wrong), Value(text=right), TOLERANCES[0]) is None


def test_new_names_hide_no_variable_that_a_function_uses():
    code = """
acme = 2
def secret(rate, training=None):
    def inner(step):
        return [acme * rate * step + item for item in (1, 2)]
    return inner(5)
results.append(secret(3, training=True))
"""
    renamed = ast.unparse(with_plain_names(ast.parse(code)))
    assert run(renamed, results=[])["results"] == [[31, 32]]
    assert not {"acme", "secret", "rate", "inner", "step", "item"} & set(
        renamed.replace("(", " ").split()
    )
