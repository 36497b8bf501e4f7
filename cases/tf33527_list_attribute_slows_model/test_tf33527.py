import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/33527",
        area="keras",
        upstream="closed",
        apis=["keras.Model", "tf.GradientTape"],
        trigger="a subclassed model has a long list as an attribute",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0,<2.16", symptom=r"a step went from \d+ to \d+ calls")
@pytest.mark.parametrize("length", [1000, pytest.param(50000, marks=pytest.mark.slow)])
def test_unused_list_costs_nothing(repro, length):
    repro.check_calls(length)


@pytest.mark.control
def test_unused_array_costs_nothing(repro):
    repro.check_calls(as_array=True)
