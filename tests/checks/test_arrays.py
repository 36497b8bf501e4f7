"""The comparison of arrays."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from tfrepro.checks.arrays import difference, rounding_in, zeros_differ

TYPES = st.sampled_from(["bool", "uint8", "int64", "float16", "float32", "complex64", "S2"])
SHAPES = arrays.array_shapes(min_dims=0, min_side=0, max_side=3)
BRAIN = np.array([np.nan, 1], ml_dtypes.bfloat16)


@pytest.mark.parametrize(
    ("one", "other", "tolerance", "differ"),
    [
        (np.array([np.nan, np.inf]), [np.nan, np.inf], 0, False),
        ({"a": [1.0, (2, b"x")]}, {"a": [1.0 + 1e-9, (2, b"x")]}, 1e-6, False),
        (1.0, 1.0 + 1e-9, 0, True),
        (2**60, 2**60 + 1, 0.1, True),
        (np.zeros([2, 1]), np.zeros(2), 0, True),
        ([1], [1, 1], 0, True),
        (None, 0, 0, True),
        (b"1", 1.0, 0, True),
        (complex(np.nan, 1), complex(np.nan, 2), 0, True),
        (BRAIN, BRAIN.copy(), 0, False),
        (BRAIN, np.float32([np.nan, 1.001]), 0.01, False),
    ],
)
def test_difference(one, other, tolerance, differ):
    assert bool(difference(one, other, tolerance)) is differ


@given(arrays.arrays(TYPES, SHAPES), st.sampled_from([0, 1e-3]))
def test_an_array_equals_its_copy_and_no_other_shape_of_it(array, tolerance):
    assert difference(array, array.copy(), tolerance) is None
    assert not zeros_differ(array, array.copy())
    assert difference(array, array[None], tolerance).startswith("the shape is")


@given(st.data(), TYPES, SHAPES)
def test_without_a_tolerance_the_order_is_of_no_account(data, dtype, shape):
    one, other = data.draw(arrays.arrays(dtype, shape)), data.draw(arrays.arrays(dtype, shape))
    assert bool(difference(one, other)) == bool(difference(other, one))


def test_the_values_that_are_furthest_apart_are_shown():
    found = difference(np.float32([1, 2, 3]), np.float32([1.5, 2, 5]))
    assert found == "2 of 3 values differ, by up to 2: 3.0 against 5.0"


def test_the_sign_of_zero_is_a_question_of_its_own():
    assert difference([0.0, 1], [-0.0, 1]) is None
    assert zeros_differ([0.0, 1], [-0.0, 1])
    assert zeros_differ(complex(1, 0.0), complex(1, -0.0))
    assert not zeros_differ(np.nan, -np.nan)


def test_the_coarsest_type_decides_what_is_rounding():
    coarser = ["float64", "float64 float32", "float32 float16", "float16 bfloat16"]
    errors = [rounding_in(types) for types in coarser]
    assert errors == sorted(set(errors))
