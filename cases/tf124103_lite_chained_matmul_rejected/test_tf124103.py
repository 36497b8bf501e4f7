import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/124103",
        area="tflite",
        upstream="closed",
        apis=["tf.lite.TFLiteConverter", "tf.matmul"],
        trigger="a batched matmul by a matrix of one row feeds another matmul",
    ),
    pytest.mark.needs(tf=">=2.3"),
]


@pytest.mark.affects(
    ">=2.20,<2.22",
    symptom=r"(?s)ConverterError.*'tfl\.mul' op result type .* not broadcast compatible",
)
@pytest.mark.parametrize("batch", [(4, 4), pytest.param((2, 2), marks=pytest.mark.slow)])
def test_chain_converts(repro, batch):
    repro.check_chain(batch)


@pytest.mark.control
def test_weights_multiplied_beforehand(repro):
    repro.check_chain(premultiply=True)
