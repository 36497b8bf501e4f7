import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/58493",
        area="math",
        upstream="closed",
        apis=["tf.math.floormod|tf.math.mod|tf.experimental.numpy.divmod"],
        trigger="it runs on a GPU, and the divisor is infinite",
        when={"op": "FloorMod", "if": "(isfinite(x) & isinf(y)).any()"},
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(symptom=r"the remainder of \d+ by infinity is nan", device="gpu")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.examples(2)
@example(dividend=1)
@given(dividend=st.integers(2, 10**6))
def test_remainder_is_the_dividend(repro, device, dtype, dividend):
    repro.check_remainder(device, dividend, dtype)


@pytest.mark.control
def test_dividend_selected_explicitly(repro, device):
    repro.check_remainder(device, select_dividend=True)
