import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/pull/56039",
        area="math",
        upstream="merged",
        change=True,
        apis=["tf.nn.conv2d|keras.layers.Conv2D"],
        trigger="oneDNN is on, and results are compared bit for bit with those from before",
        logs=["oneDNN custom operations are on"],
    ),
    pytest.mark.needs(tf=">=2.9", device="cpu"),  # before, no CPU had it by default
]


def with_and_without(repro, channels):
    return [repro.using(env={"TF_ENABLE_ONEDNN_OPTS": on}).convolve(channels) for on in "10"]


@pytest.mark.affects(
    ">=2.9",
    symptom=r"values differ, by at most \d\.\de-0[5-7]",
    depends_on="the kernels that oneDNN picks for the CPU",
)
@pytest.mark.parametrize("channels", [16, pytest.param(32, marks=pytest.mark.slow)])
def test_onednn_changes_no_bit(repro, channels):
    on, off = with_and_without(repro, channels)
    gap = abs(on - off)
    assert not gap.any(), f"{(gap > 0).sum()} values differ, by at most {gap.max():.1e}"


@pytest.mark.control
def test_compared_with_a_tolerance(repro):
    on, off = with_and_without(repro, 16)
    assert abs(on - off).max() < 1e-3
