import math

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/pull/23434",
        area="keras",
        upstream="merged",
        ops=["unravel_index()+FloorMod"],
        apis=["keras.ops.unravel_index"],
        trigger="the indices are a matrix",
        when={"op": "FloorMod", "inside": "unravel_index", "if": "len(shapes[0]) > 1"},
    ),
    pytest.mark.needs(tf=">=2.19"),
]


@st.composite
def problems(draw):
    shape = tuple(draw(st.lists(st.integers(2, 6), min_size=2, max_size=3)))
    indices = st.lists(st.integers(0, math.prod(shape) - 1), min_size=2, max_size=4)
    return [draw(indices)], shape


@pytest.mark.affects(">=2.19,<2.22", symptom=r"coordinates are \[\[\[2, 3\]\], \[\[1, 2\]\]\]")
@pytest.mark.examples(3)
@example(problem=([[7, 11]], (3, 5)))
@given(problem=problems())
def test_coordinates_equal_numpy(repro, problem):
    repro.check_coordinates(*problem)


@pytest.mark.control
def test_indices_flattened_first(repro):
    repro.check_coordinates(flatten=True)
