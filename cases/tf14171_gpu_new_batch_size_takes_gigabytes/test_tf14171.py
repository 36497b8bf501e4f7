import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/14171",
        area="math",
        upstream="closed",
        apis=["tf.nn.conv2d|keras.layers.Conv2D"],
        trigger="it runs on a GPU with a batch size that it has not met, such as an epoch's last",
    ),
    pytest.mark.needs(tf=">=2.8"),  # 2.5 cannot count a CPU's memory
    pytest.mark.env(TF_CPU_ALLOCATOR_USE_BFC="true", TF_ENABLE_ONEDNN_OPTS="0"),
]

WIDTH = {"gpu": 256, "cpu": 32}  # the first is the report's


@pytest.mark.affects(symptom="the peak is", device="gpu")
@pytest.mark.examples(3)
@example(last_batch=29)
@given(last_batch=st.integers(1, 127))
def test_short_batch_takes_little_memory(repro, device, last_batch):
    repro.check_peak(device, last_batch, WIDTH[device])


@pytest.mark.control
def test_bounded_workspace(repro, device):
    repro.check_peak(device, width=WIDTH[device], limit=64)
