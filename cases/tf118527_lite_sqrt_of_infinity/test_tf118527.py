import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/118527",
        area="tflite",
        upstream="closed",
        ops=["TFLiteConverter()+sqrt()+Sqrt"],
        apis=["tf.lite.TFLiteConverter", "tf.sqrt"],
        trigger="an input is infinite",
    ),
    pytest.mark.needs(tf=">=2.3"),
]


@pytest.mark.affects(
    ">=2.17,<2.22", symptom=r"the roots are \[nan, ", depends_on="the CPU's vector instructions"
)
@pytest.mark.parametrize("length", [2, pytest.param(64, marks=pytest.mark.slow)])
def test_root_of_infinity_is_infinite(repro, length):
    repro.check_root(length)


@pytest.mark.control
def test_infinity_selected_explicitly(repro):
    repro.check_root(select_infinity=True)
