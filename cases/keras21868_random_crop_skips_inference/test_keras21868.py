import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/21868",
        area="keras",
        upstream="open",
        ops=["RandomCrop()"],
        apis=["keras.layers.RandomCrop"],
        trigger="it is called with training=False, as in validation and predict",
    ),
    pytest.mark.needs(tf=">=2.6"),
]


@pytest.mark.affects(">=2.18.1", symptom=r"the images have size \(8, 10\)")
@pytest.mark.examples(3)
@example(height=4, width=4)
@given(height=st.integers(2, 7), width=st.integers(2, 9))
def test_inference_gives_the_target_size(repro, height, width):
    repro.check_size_in_inference(height, width)


@pytest.mark.control
def test_resized_afterwards(repro):
    repro.check_size_in_inference(resize=True)
