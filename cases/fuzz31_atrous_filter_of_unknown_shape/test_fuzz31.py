import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="shapes",
        apis=["tf.nn.atrous_conv2d"],
        trigger="the padding is SAME, and a size of the filter is unknown",
        when={"mode": "graph"},
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0", symptom="(?s)ValueError.*partially known TensorShape")
@pytest.mark.parametrize("shape", [(3, 3, 1, None), (None, None, 1, 1)])
def test_the_filter_may_have_unknown_sizes(repro, shape):
    repro.check_convolution(shape)


@pytest.mark.control
def test_conv2d_with_dilations(repro):
    repro.check_convolution(conv2d=True)
