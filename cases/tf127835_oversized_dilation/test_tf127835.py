import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/pull/127835",
        area="shapes",
        upstream="open",
        ops=["Conv2D"],
        apis=["tf.nn.convolution|tf.nn.conv2d"],
        trigger="oneDNN is on, and a dilated filter is larger than the image",
        when={"mode": "eager"},
    ),
    pytest.mark.needs(tf=">=2.5", device="cpu"),
    pytest.mark.env(TF_ENABLE_ONEDNN_OPTS="1"),
]


@pytest.mark.affects(">=2.5", symptom=r"got an output of shape \(1, (\d), \1, 3\)")
@pytest.mark.parametrize(("op", "side"), [("convolution", 5), ("conv2d", 6)])
def test_filter_that_does_not_fit_gives_nothing(repro, op, side):
    repro.check_no_output(op, side)


@pytest.mark.control
def test_tracing_rejects_the_sizes(repro):
    repro.check_no_output(traced=True)
