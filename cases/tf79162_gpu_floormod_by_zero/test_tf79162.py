import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/79162",
        area="math",
        upstream="open",
        apis=["tf.math.floormod|tf.math.mod"],
        trigger="it runs on a GPU, and an int64 divisor is zero",
        when={"op": "FloorMod", "if": "dtype == 'int64' and (y == 0).any()"},
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(symptom="the divisor 0 was accepted", device="gpu")
@pytest.mark.examples(3)
@example(shape=[2, 2])
@given(shape=st.lists(st.integers(1, 40), min_size=1, max_size=3))
def test_division_by_zero_is_refused(repro, device, shape):
    repro.check_refused(device, shape)


@pytest.mark.control
def test_divisor_asserted_first(repro, device):
    repro.check_refused(device, assert_first=True)
