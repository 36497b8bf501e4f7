import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/20285",
        area="keras",
        upstream="closed",
        apis=["keras.Model", "keras.layers.BatchNormalization"],
        trigger="a functional model is trained, and a part of it was called with training=False",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.16,<2.22", symptom="the moving mean went from 0 to 4")
@pytest.mark.parametrize("nested", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_training_false_keeps_the_statistics(repro, nested):
    repro.check_statistics_are_kept(nested)


@pytest.mark.control
def test_normalization_that_is_not_trainable(repro):
    repro.check_statistics_are_kept(frozen=True)
