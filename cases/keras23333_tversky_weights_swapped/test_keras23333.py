import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/pull/23333",
        area="keras",
        upstream="merged",
        ops=["Tversky()", "tversky()"],
        apis=["keras.losses.Tversky|keras.losses.tversky"],
        trigger="alpha and beta differ",
    ),
    pytest.mark.needs(tf=">=2.17"),
]


@pytest.mark.affects(">=2.17,<2.22", symptom=r"the loss is 0\.(714|200), not")
@pytest.mark.parametrize(
    ("false_positives", "false_negatives"), [(3, 1), pytest.param(0, 1, marks=pytest.mark.slow)]
)
def test_alpha_weighs_false_positives(repro, false_positives, false_negatives):
    repro.check_loss(0.25, 0.75, false_positives, false_negatives)


@pytest.mark.control
def test_equal_weights(repro):
    repro.check_loss(alpha=0.5, beta=0.5)
