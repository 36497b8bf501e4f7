import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/28230",
        area="keras",
        upstream="closed",
        ops=["relu()+threshold()+max_value()"],
        apis=["keras.activations.relu"],
        trigger="threshold is negative, and max_value is set",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0", symptom=r"relu\(-0.5\) is -?0\.0,")
@pytest.mark.parametrize("max_value", [1.0, pytest.param(6.0, marks=pytest.mark.slow)])
def test_max_value_leaves_small_values_alone(repro, max_value):
    repro.check_values_above_threshold_pass(max_value)


@pytest.mark.control
def test_minimum_applied_afterwards(repro):
    repro.check_values_above_threshold_pass(separately=True)
