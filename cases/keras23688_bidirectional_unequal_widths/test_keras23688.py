import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/23688",
        area="keras",
        upstream="open",
        apis=["keras.layers.Bidirectional"],
        trigger="backward_layer has another number of units than the forward layer",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.16,<2.22", symptom=r"it declares a width of \d+, and returns")
@pytest.mark.parametrize(
    ("forward", "backward"), [(2, 5), pytest.param(5, 2, marks=pytest.mark.slow)]
)
def test_declared_width_is_the_real_one(repro, forward, backward):
    repro.check_declared_width(forward, backward)


@pytest.mark.control
def test_layers_of_equal_width(repro):
    repro.check_declared_width(3, 3)
