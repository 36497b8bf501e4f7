import pytest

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
@pytest.mark.parametrize("steps", [20, pytest.param(200, marks=pytest.mark.slow)])
def test_layer_is_not_called_for_each_step(repro, steps):
    repro.check_calls(steps)


@pytest.mark.control
def test_dense_applied_directly(repro):
    repro.check_calls(wrapped=False)
