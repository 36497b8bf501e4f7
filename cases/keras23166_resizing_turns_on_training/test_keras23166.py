import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/pull/23166",
        area="keras",
        upstream="merged",
        ops=["Resizing()+BatchNormalization()", "CenterCrop()+BatchNormalization()"],
        apis=["keras.layers.Resizing|keras.layers.CenterCrop", "keras.layers.BatchNormalization"],
        trigger="the model is called without a training argument",
    ),
    pytest.mark.needs(tf=">=2.6"),
]


@pytest.mark.affects(">=2.17.1,<2.22", symptom=r"moved the moving mean from 0 to 0\.01")
@pytest.mark.parametrize("first", ["Resizing", pytest.param("CenterCrop", marks=pytest.mark.slow)])
def test_later_layers_stay_in_inference(repro, first):
    repro.check_plain_call_is_inference(first)


@pytest.mark.control
def test_call_with_training_false(repro):
    repro.check_plain_call_is_inference(training=False)
