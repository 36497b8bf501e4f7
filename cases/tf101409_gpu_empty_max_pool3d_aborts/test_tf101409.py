import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/101409",
        area="shapes",
        upstream="closed",
        apis=["tf.nn.max_pool3d|tf.keras.layers.MaxPool3D|tf.keras.layers.MaxPooling3D"],
        trigger="it runs on a GPU, and the window is larger than the unpadded input",
        logs=["Check failed: cudnnSetTensorNdDescriptor"],
    ),
    pytest.mark.needs(tf=">=2.3"),  # on 2.0 the CPU crashes too
]


@pytest.mark.affects(symptom="SIGABRT: Check failed: cudnnSetTensorNdDescriptor", device="gpu")
@pytest.mark.examples(3)
@example(channels=64)
@given(channels=st.integers(1, 100))
def test_empty_result_is_survived(repro, device, channels):
    repro.check_unpadded(device, channels)


@pytest.mark.control
def test_same_padding(repro, device):
    repro.check_padded(device)
