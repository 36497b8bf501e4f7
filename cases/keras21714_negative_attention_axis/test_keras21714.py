import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/21714",
        area="keras",
        upstream="closed",
        ops=["MultiHeadAttention()+attention_axes()"],
        apis=["keras.layers.MultiHeadAttention"],
        trigger="attention_axes has a negative axis",
    ),
    pytest.mark.needs(tf=">=2.4"),
]


@pytest.mark.affects(">=2.4,<2.21", symptom="it differs from attention over the steps")
@pytest.mark.examples(3)
@example(shape=[2, 3, 5, 4])
@given(shape=st.lists(st.integers(2, 5), min_size=4, max_size=5))
def test_axis_minus_two_is_the_steps(repro, shape):
    repro.check_attends_over_steps(shape)


@pytest.mark.control
def test_axis_counted_from_the_front(repro):
    repro.check_attends_over_steps(negative=False)
