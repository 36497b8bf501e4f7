import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/63987",
        area="tflite",
        upstream="closed",
        apis=["tf.lite.TFLiteConverter.from_keras_model"],
        trigger="the model is of Keras 3 and has weights",
        logs=["LLVM ERROR: Failed to infer result type(s)", "missing attribute 'value'"],
    ),
    pytest.mark.needs(tf=">=2.3"),
]


@pytest.mark.affects("==2.16.*", symptom="SIGABRT")
@pytest.mark.parametrize("units", [1, pytest.param(3, marks=pytest.mark.slow)])
def test_keras_model_converts(repro, units):
    repro.check_dense(units)


@pytest.mark.control
def test_exported_first(repro):
    repro.check_dense(export=True)
