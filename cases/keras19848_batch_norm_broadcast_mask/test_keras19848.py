import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/19848",
        area="keras",
        upstream="closed",
        ops=["BatchNormalization()+mask()"],
        apis=["keras.layers.BatchNormalization"],
        trigger="it trains with a mask that has to be broadcast",
    ),
    pytest.mark.needs(tf=">=2.12"),
]


@pytest.mark.affects(">=2.16,<2.19", symptom=r"the output has mean -0\.[1-9]")
@pytest.mark.parametrize("mask_shape", [(1, 2, 1), pytest.param((1, 1, 3), marks=pytest.mark.slow)])
def test_mask_that_hides_nothing_changes_nothing(repro, mask_shape):
    repro.check_standardised(mask_shape)


@pytest.mark.control
def test_mask_of_full_shape(repro):
    repro.check_standardised((1, 2, 3))
