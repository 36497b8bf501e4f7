import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/29965",
        area="keras",
        upstream="closed",
        apis=["keras.losses.MSE", "keras.Model.compile"],
        trigger="a sample's weight is zero",
    ),
    pytest.mark.needs(tf=">=1.9"),
]


@pytest.mark.affects("==1.13.*", symptom=r"by name \d, by function \d")
@pytest.mark.parametrize("weights", [[1, 0, 0, 0], pytest.param([2, 0], marks=pytest.mark.slow)])
def test_name_and_function_agree(repro, weights):
    loss = repro.check_spellings_agree(weights)

    # Releases differ on whether a sample of weight zero counts towards the mean.
    counts = len(weights), len(weights) - weights.count(0)
    assert loss in [pytest.approx(4 * sum(weights) / count) for count in counts]


@pytest.mark.control
def test_without_zero_weights(repro):
    assert repro.check_spellings_agree([1]) == pytest.approx(4)
