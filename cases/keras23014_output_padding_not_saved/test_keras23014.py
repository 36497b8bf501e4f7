import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/pull/23014",
        area="keras",
        upstream="merged",
        ops=["Conv2DTranspose()+load_model()"],
        apis=[
            "keras.layers.Conv1DTranspose|keras.layers.Conv2DTranspose|keras.layers.Conv3DTranspose",
            "keras.models.load_model",
        ],
        trigger="the layer has an output_padding",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.16,<2.22", symptom="output has a side of 9,")
@pytest.mark.parametrize("output_padding", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_loaded_model_keeps_its_size(repro, output_padding):
    repro.check_size(output_padding)


@pytest.mark.control
def test_only_weights_loaded(repro):
    repro.check_size(weights_only=True)
