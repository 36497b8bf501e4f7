import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="gradients",
        apis=["tf.pad"],
        trigger="the gradient is by constant_values",
        when={"order": 1, "op": "PadV2", "common": True},
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0", symptom="the gradient is")
@pytest.mark.parametrize("width", [1, 3])
def test_the_padding_counts_in_the_gradient(repro, width):
    repro.check_gradient(width)


@pytest.mark.control
def test_added_through_a_mask(repro):
    repro.check_gradient(mask=True)
