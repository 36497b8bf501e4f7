import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/22398",
        area="gradients",
        upstream="closed",
        apis=["tf.nn.bias_add|keras.layers.Dense"],
        trigger="the bias's gradient is taken on a GPU, and op determinism is off",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(symptom="Unrepeatable", device="gpu")
@pytest.mark.examples(3)
@example(rows=1024, columns=50, repeats=20)
@given(rows=st.integers(256, 4096), columns=st.integers(8, 128), repeats=st.integers(5, 20))
def test_gradient_repeats(repro, expect, device, rows, columns, repeats):
    expect.repeatable(repro.bias_gradients.workload(device, rows, columns, repeats), runs=3)


@pytest.mark.control
def test_gradient_of_a_plain_sum_repeats(repro, expect, device):
    expect.repeatable(repro.bias_gradients.workload(device, plus=True), runs=3)


@pytest.mark.control
def test_gradient_is_close_to_numpy(repro, device):
    repro.check_gradient(device)
