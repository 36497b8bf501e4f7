import pytest
from hypothesis import example, given
from hypothesis import strategies as st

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
@pytest.mark.examples(3)
@example(batch=(4, 4))
@given(batch=st.tuples(st.integers(2, 5), st.integers(2, 5)))
def test_chain_converts(repro, batch):
    repro.check_chain(batch)


@pytest.mark.control
def test_weights_multiplied_beforehand(repro):
    repro.check_chain(premultiply=True)
