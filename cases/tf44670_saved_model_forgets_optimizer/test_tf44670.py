import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/44670",
        area="saved model",
        upstream="open",
        ops=["load_model()+RestoreV2+ResourceApplyAdam"],
        apis=["keras.Model.save|keras.models.save_model", "keras.models.load_model"],
        trigger="training resumes from a SavedModel with an optimizer that has state",
    ),
    pytest.mark.needs(tf=">=2.0,<2.16"),
]


@pytest.mark.affects(">=2.0,<2.16", symptom="the resumed weight is")
@pytest.mark.parametrize("optimizer", ["adam", pytest.param("rmsprop", marks=pytest.mark.slow)])
def test_loaded_model_takes_the_same_step(repro, optimizer):
    repro.check_next_step(optimizer)


@pytest.mark.control
def test_h5_file(repro):
    repro.check_next_step(name="model.h5")
