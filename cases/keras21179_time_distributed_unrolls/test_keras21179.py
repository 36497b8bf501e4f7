import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/21179",
        area="keras",
        upstream="closed",
        apis=["keras.layers.TimeDistributed"],
        trigger="the sequences are long",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.16", symptom=r"\d+ calls of the layer for")
@pytest.mark.examples(3)
@example(steps=20)
@given(steps=st.integers(20, 200))
def test_layer_is_not_called_for_each_step(repro, steps):
    repro.check_calls(steps)


@pytest.mark.control
def test_dense_applied_directly(repro):
    repro.check_calls(wrapped=False)
