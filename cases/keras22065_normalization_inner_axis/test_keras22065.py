import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/22065",
        area="keras",
        upstream="closed",
        apis=["keras.layers.Normalization"],
        trigger="mean and variance are given for axes other than the last ones",
    ),
    pytest.mark.needs(tf=">=2.6"),
]


@pytest.mark.affects(">=2.19,<2.22", symptom="InvalidArgumentError.*BroadcastTo")
@pytest.mark.parametrize("axes", [(1, 3), pytest.param((1,), marks=pytest.mark.slow)])
def test_statistics_of_inner_axes(repro, axes):
    repro.check_normalised(axes)


@pytest.mark.control
def test_statistics_of_the_last_axes(repro):
    repro.check_normalised((2, 3))
