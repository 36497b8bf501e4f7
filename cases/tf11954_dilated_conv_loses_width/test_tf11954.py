import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/11954",
    area="shapes",
    upstream="closed",
    apis=["tf.nn.convolution"],
    trigger="the convolution is dilated, and one side is unknown",
    when={"mode": "graph"},
)


@pytest.mark.affects(">=0.12", symptom=r"shape is \[1, None, None, \d+\]")
@pytest.mark.examples(4)
@example(width=8, channels=2)
@given(width=st.integers(1, 32), channels=st.integers(1, 4))
def test_known_width_stays_known(repro, width, channels):
    repro.check_static_shape(width, channels)


@pytest.mark.control
def test_set_shape(repro):
    repro.check_static_shape(restore=True)


@pytest.mark.control
def test_known_height(repro):
    repro.check_static_shape(height=6)
