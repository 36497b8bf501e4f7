import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/112200",
        area="signal",
        upstream="open",
        ops=["kaiser_window()+BesselI0e"],
        apis=["tf.signal.kaiser_window"],
        trigger="beta is negative",
        when={"op": "BesselI0e", "inside": "kaiser_window", "if": "(x < 0).any()", "common": True},
    ),
    pytest.mark.needs(tf=">=2.2"),
]


@pytest.mark.affects(">=2.2,<2.22", symptom=r"it starts at [1-9]")
@pytest.mark.examples(3)
@example(length=5, beta=-4.0)
@given(length=st.integers(3, 32), beta=st.floats(-9, -1))
def test_window_equals_numpy(repro, length, beta):
    repro.check_window(length, beta)


@pytest.mark.control
def test_positive_beta(repro):
    repro.check_window(beta=4.0)
