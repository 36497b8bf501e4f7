import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/19100",
        area="saved model",
        upstream="closed",
        apis=["tf.saved_model.save", "keras.layers.RandomFlip|keras.layers.RandomRotation"],
        trigger="the model has a random augmentation layer",
    ),
    pytest.mark.needs(tf=">=2.6"),
]


@pytest.mark.affects("==2.7.*", symptom="Failed to add concrete function .* to object-based")
@pytest.mark.affects(">=2.16", symptom=r"(?s)'untracked' resource.*seed_generator_state")
@pytest.mark.parametrize(
    ("layer", "argument"),
    [("RandomFlip", "horizontal"), pytest.param("RandomRotation", 0.1, marks=pytest.mark.slow)],
)
def test_model_is_saved_and_serves(repro, layer, argument):
    repro.check_saved(layer, argument)


@pytest.mark.control
@pytest.mark.needs(tf=">=2.12")
def test_export(repro):
    repro.check_saved(export=True)
