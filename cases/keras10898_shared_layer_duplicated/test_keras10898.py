import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/10898",
        area="keras",
        upstream="closed",
        apis=["keras.models.load_model"],
        trigger="the model shares a layer with a model nested in it",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


DUPLICATED = "the loaded model has 2 kernels"


@pytest.mark.affects(">=2.0", when={"file": "model.h5"}, symptom=DUPLICATED)
@pytest.mark.affects(">=2.0,<2.13", when={"file": "model.keras"}, symptom=DUPLICATED)
@pytest.mark.affects(
    ">=2.13", when={"file": "model.keras"}, symptom="'dense' expected 1 variables, but received 0"
)
@pytest.mark.parametrize("file", ["model.h5", "model.keras"])
def test_loaded_model_shares_the_layer(repro, file):
    repro.check_sharing(file)


@pytest.mark.control
def test_only_weights_loaded(repro):
    repro.check_sharing(weights_only=True)
