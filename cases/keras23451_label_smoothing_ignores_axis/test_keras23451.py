import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/23451",
        area="keras",
        upstream="closed",
        apis=["keras.losses.categorical_crossentropy|keras.losses.CategoricalCrossentropy"],
        trigger="labels are smoothed and the classes are not on the last axis",
    ),
    pytest.mark.needs(tf=">=2.6"),
]


@pytest.mark.affects(">=2.6,<2.14", ">=2.16,<2.22", symptom=r"the smoothed labels sum to \d")
@pytest.mark.examples(3)
@example(classes=3, positions=2)
@given(classes=st.integers(2, 5), positions=st.integers(2, 9))
def test_smoothed_labels_sum_to_one(repro, classes, positions):
    repro.check_loss(classes, positions)


@pytest.mark.control
def test_labels_smoothed_by_hand(repro):
    repro.check_loss(by_hand=True)
