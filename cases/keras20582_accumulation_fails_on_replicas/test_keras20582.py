import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/20582",
        area="distribute",
        upstream="open",
        apis=["tf.distribute.MirroredStrategy", "keras.Model.fit"],
        trigger="the optimizer has gradient_accumulation_steps",
    ),
    pytest.mark.needs(tf=">=2.16"),
]


@pytest.mark.affects(">=2.16", symptom="`merge_call` called while defining a new graph")
@pytest.mark.parametrize("steps", [2, pytest.param(4, marks=pytest.mark.slow)])
def test_accumulated_gradients_are_applied(repro, steps):
    repro.check_training(steps)


@pytest.mark.control
def test_one_large_batch(repro):
    repro.check_training(accumulation_steps=None)
