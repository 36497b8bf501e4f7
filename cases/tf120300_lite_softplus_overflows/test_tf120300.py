import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/120300",
        area="tflite",
        upstream="closed",
        ops=["TFLiteConverter()+Softplus"],
        apis=["tf.lite.TFLiteConverter", "tf.math.softplus"],
        trigger="an input is above 89",
    ),
    pytest.mark.needs(tf=">=2.3"),
]


@pytest.mark.affects(">=2.3", symptom=r"the softplus is (inf|88\.\d)")
@pytest.mark.parametrize("value", [95.0, pytest.param(500.0, marks=pytest.mark.slow)])
def test_large_input_passes_through(repro, value):
    repro.check_softplus(value)


@pytest.mark.control
def test_stable_form(repro):
    repro.check_softplus(stable=True)
