import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/118531",
        area="tflite",
        upstream="closed",
        ops=["TFLiteConverter()+sign()+Sign"],
        apis=["tf.lite.TFLiteConverter", "tf.sign"],
        trigger="an input is NaN",
    ),
    pytest.mark.needs(tf=">=2.11"),
]


@pytest.mark.affects(">=2.11,<2.22", symptom=r"the signs are \[0\.0")
@pytest.mark.parametrize("others", [(7, -3.5), pytest.param((), marks=pytest.mark.slow)])
def test_nan_is_propagated(repro, others):
    repro.check_sign(others)


@pytest.mark.control
def test_nan_selected_explicitly(repro):
    repro.check_sign(select_nan=True)
