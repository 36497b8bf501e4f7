import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/57495",
        area="shapes",
        upstream="closed",
        apis=["tf.nn.conv3d_transpose|tf.raw_ops.Conv3DBackpropInputV2"],
        trigger="it runs on a GPU, and the batch is empty",
        logs=["Check failed: work_element_count > 0"],
    ),
    pytest.mark.needs(tf=">=2.0"),
]


# The first is the reported check. A release without it may hand the empty batch on to cuDNN.
@pytest.mark.affects(
    symptom="SIGABRT: Check failed: (work_element_count > 0|cudnnSetTensorNdDescriptor)",
    device="gpu",
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.examples(2)
@example(channels=3)
@given(channels=st.integers(1, 32))
def test_empty_batch_gives_an_empty_result(repro, device, dtype, channels):
    repro.check_batch(device, 0, channels, dtype)


@pytest.mark.control
def test_batch_of_one(repro, device):
    repro.check_batch(device, batch=1)
