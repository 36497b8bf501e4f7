import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/22520",
        area="keras",
        upstream="open",
        apis=["keras.layers.IntegerLookup|keras.layers.StringLookup"],
        trigger='output_mode is "one_hot", and the input is a sequence',
    ),
    pytest.mark.needs(tf=">=2.17"),
]


@pytest.mark.affects(">=2.17,<2.22", symptom=r"it declares \(3,\) for each example")
@pytest.mark.examples(3)
@example(steps=3)
@given(steps=st.integers(2, 9))
def test_declared_shape_is_the_real_one(repro, steps):
    repro.check_declared_shape(steps)


@pytest.mark.control
def test_encoded_by_a_layer_of_its_own(repro):
    repro.check_declared_shape(separately=True)
