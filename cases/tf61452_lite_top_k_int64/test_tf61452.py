import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/61452",
        area="tflite",
        upstream="closed",
        apis=["tf.lite.TFLiteConverter", "tf.math.top_k"],
        trigger="k is an int64",
    ),
    pytest.mark.needs(tf=">=2.3"),
]


@pytest.mark.affects(
    ">=2.13", symptom=r"(?s)ConverterError.*'tf\.TopKV2' op is neither a custom op nor a flex op"
)
@pytest.mark.parametrize("k", [2, pytest.param(1, marks=pytest.mark.slow)])
def test_top_k_converts(repro, k):
    repro.check_largest(k)


@pytest.mark.control
def test_k_as_a_python_int(repro):
    repro.check_largest(dtype=None)
