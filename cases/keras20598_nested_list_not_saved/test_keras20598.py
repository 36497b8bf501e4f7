import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/20598",
        area="keras",
        upstream="open",
        apis=["keras.Model.save|keras.Model.save_weights"],
        trigger="a custom layer keeps its layers in a list of lists",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.12,<2.22", symptom="a weight of 7 was loaded as 0")
@pytest.mark.examples(3)
@example(depth=2)
@given(depth=st.integers(2, 5))
def test_nested_layer_is_restored(repro, depth):
    repro.check_restored(depth)


@pytest.mark.control
def test_layer_in_a_flat_list(repro):
    repro.check_restored(depth=1)
