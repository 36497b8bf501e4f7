import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/120299",
        area="tflite",
        upstream="closed",
        ops=["TFLiteConverter()+exp()+Exp"],
        apis=["tf.lite.TFLiteConverter", "tf.exp"],
        trigger="an input is NaN",
    ),
    pytest.mark.needs(tf=">=2.5"),
]


@pytest.mark.affects(
    ">=2.20", symptom=r"the exponentials are \[0\.0, ", depends_on="the CPU's vector instructions"
)
@pytest.mark.parametrize("length", [2, pytest.param(64, marks=pytest.mark.slow)])
def test_nan_is_propagated(repro, length):
    repro.check_exponential(length)


@pytest.mark.control
def test_without_default_delegates(repro):
    repro.check_exponential(delegates=False)
