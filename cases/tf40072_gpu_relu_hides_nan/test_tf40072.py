import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/40072",
        area="math",
        upstream="closed",
        apis=["tf.nn.relu"],
        trigger="it runs on a GPU, and the input holds a NaN",
        when={"op": "Relu", "if": "isnan(x).any()", "common": True},
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(symptom=r"relu of NaN is -?0\.0", device="gpu")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.examples(3)
@example(size=1)
@given(size=st.integers(2, 2000))
def test_nan_is_propagated(repro, device, dtype, size):
    repro.check_relu(device, size, dtype)


@pytest.mark.control
def test_nan_selected_explicitly(repro, device):
    repro.check_relu(device, select_nan=True)
