import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/61150",
        area="tflite",
        upstream="closed",
        apis=["tf.lite.TFLiteConverter", "tf.matmul"],
        ops=["TFLiteConverter()+matmul()+AddV2+MatMul"],
        trigger="a constant of shape [1] is added before a matmul that has a bias",
    ),
    pytest.mark.needs(tf=">=2.3"),
]


@pytest.mark.affects(">=2.5,<2.21", symptom=r"the outputs are \[12\.0, 12\.0\]")
@pytest.mark.affects(
    ">=2.21", symptom=r"(?s)ConverterError.*'tfl\.fully_connected' op expect 'input' num_elements"
)
@pytest.mark.examples(3)
@example(weights=[2, 3])
@given(weights=st.lists(st.integers(1, 9), min_size=2, max_size=6))
def test_offset_reaches_every_feature(repro, weights):
    repro.check_offset(weights)


@pytest.mark.control
@pytest.mark.parametrize("shape", [(), pytest.param((2,), marks=pytest.mark.slow)])
def test_offset_of_another_shape(repro, shape):
    repro.check_offset(offset_shape=shape)
