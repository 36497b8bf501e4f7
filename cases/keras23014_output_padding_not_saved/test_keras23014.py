import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/pull/23014",
        area="keras",
        upstream="merged",
        ops=["output_padding()+load_model()"],
        apis=[
            "keras.layers.Conv1DTranspose|keras.layers.Conv2DTranspose|"
            "keras.layers.Conv3DTranspose",
            "keras.models.load_model",
        ],
        trigger="the layer has an output_padding",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@st.composite
def strides_and_paddings(draw):
    stride = draw(st.integers(2, 5))
    return stride, draw(st.integers(1, stride - 1))


@pytest.mark.affects(">=2.16,<2.22", symptom="output has a side of 9,")
@pytest.mark.examples(3)
@example(sizes=(3, 1))
@given(sizes=strides_and_paddings())
def test_loaded_model_keeps_its_size(repro, sizes):
    repro.check_size(*sizes)


@pytest.mark.control
def test_only_weights_loaded(repro):
    repro.check_size(weights_only=True)
