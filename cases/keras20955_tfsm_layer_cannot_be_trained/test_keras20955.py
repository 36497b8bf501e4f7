import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/20955",
        area="saved model",
        upstream="closed",
        apis=["keras.layers.TFSMLayer", "keras.Model.fit|keras.Model.train_on_batch"],
        trigger="the SavedModel has a trainable variable",
    ),
    pytest.mark.needs(tf=">=2.16"),
]


@pytest.mark.affects(">=2.16.2,<2.19.1", symptom="Variable' object has no attribute 'regularizer'")
@pytest.mark.parametrize("x", [1.0, pytest.param(-3.0, marks=pytest.mark.slow)])
def test_model_takes_a_training_step(repro, x):
    repro.check_training(x)


@pytest.mark.control
def test_variables_saved_as_not_trainable(repro):
    repro.check_training(trainable=False)
