import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/19848",
        area="keras",
        upstream="closed",
        apis=["keras.layers.BatchNormalization"],
        trigger="it trains with a mask that has to be broadcast",
    ),
    pytest.mark.needs(tf=">=2.12"),
]


@st.composite
def input_and_mask_shapes(draw):
    shape = draw(st.lists(st.integers(2, 4), min_size=3, max_size=4))
    broadcast = draw(st.sets(st.integers(0, len(shape) - 2), min_size=1))
    return shape, [1 if axis in broadcast else side for axis, side in enumerate(shape[:-1])]


@pytest.mark.affects(">=2.16,<2.18.1", symptom=r"the output has mean -0\.[1-9]")
@pytest.mark.examples(3)
@example(shapes=((1, 2, 3, 4), (1, 2, 1)))
@given(shapes=input_and_mask_shapes())
def test_mask_that_hides_nothing_changes_nothing(repro, shapes):
    repro.check_standardised(*shapes)


@pytest.mark.control
def test_mask_of_full_shape(repro):
    repro.check_standardised(mask_shape=(1, 2, 3))
