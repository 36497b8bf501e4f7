import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/pull/23420",
        area="keras",
        upstream="merged",
        ops=["R2Score()"],
        apis=["keras.metrics.R2Score"],
        trigger="a target is constant and is predicted exactly",
    ),
    pytest.mark.needs(tf=">=2.13"),
]


undefined = pytest.mark.affects(">=2.13,<2.22", symptom="an exact prediction scores nan")


@pytest.mark.parametrize(
    "targets",
    [
        pytest.param([[1, 0], [2, 0], [3, 0]], marks=undefined, id="one_constant"),
        pytest.param([[5], [5]], marks=[undefined, pytest.mark.slow], id="all_constant"),
        pytest.param([[1], [2], [3]], marks=pytest.mark.control, id="none_constant"),
    ],
)
def test_exact_prediction_scores_one(repro, targets):
    repro.check_exact_prediction(targets)
