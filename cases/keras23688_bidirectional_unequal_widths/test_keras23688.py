import pytest
from hypothesis import example, given
from hypothesis import strategies as st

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
@pytest.mark.examples(3)
@example(units=[2, 5])
@given(units=st.lists(st.integers(1, 8), min_size=2, max_size=2, unique=True))
def test_declared_width_is_the_real_one(repro, units):
    repro.check_declared_width(*units)


@pytest.mark.control
def test_layers_of_equal_width(repro):
    repro.check_declared_width(3, 3)
