import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="gradients",
        ops=["weighted_cross_entropy_with_logits()"],
        apis=["tf.nn.weighted_cross_entropy_with_logits"],
        trigger="a logit is exactly 0",
        when={"order": 1},
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0", symptom="the gradient is")
@pytest.mark.parametrize("label", [1.0, 0.0])
def test_the_loss_has_its_slope_at_zero(repro, label):
    repro.check_gradient(label)


@pytest.mark.control
def test_written_with_softplus(repro):
    repro.check_gradient(softplus=True)
