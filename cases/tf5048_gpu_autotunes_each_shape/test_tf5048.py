import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/5048",
        area="math",
        upstream="closed",
        apis=["tf.nn.conv2d|keras.layers.Conv2D"],
        trigger="it runs on a GPU, and the size of its input keeps changing",
    ),
    pytest.mark.needs(tf=">=2.0"),
    pytest.mark.env(TF_ENABLE_ONEDNN_OPTS="0"),
]


@pytest.mark.affects(symptom="TooSlow", device="gpu")
@pytest.mark.examples(3)
@example(side=96, channels=8)
@given(side=st.integers(64, 128), channels=st.integers(4, 16))
def test_new_sizes_cost_no_more_than_padding(repro, expect, device, side, channels):
    as_they_are, padded = (
        repro.convolving.workload(device, side, channels, padded=flag) for flag in (False, True)
    )
    expect.not_slower(as_they_are, than=padded, factor=4, agree=1e-3)


@pytest.mark.control
def test_padded_sizes_cost_no_more_than_one_size(repro, expect, device):
    padded = repro.convolving.workload(device, padded=True)
    one_size = repro.convolving.workload(device, varying=False)
    expect.not_slower(padded, than=one_size, factor=4, agree=1e-3)
