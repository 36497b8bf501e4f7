import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/pull/21233",
        area="mixed precision",
        upstream="merged",
        ops=["LossScaleOptimizer()+loss_scale_factor()", "mixed_float16()+loss_scale_factor()"],
        apis=["keras.optimizers.LossScaleOptimizer|keras.mixed_precision.LossScaleOptimizer"],
        trigger="the optimizer that it wraps has a loss_scale_factor",
    ),
    pytest.mark.needs(tf=">=2.16"),
]


@pytest.mark.affects(">=2.16,<2.19.1", symptom=r"the step is 0\.(125|5),")
@pytest.mark.parametrize("factor", [8.0, pytest.param(2.0, marks=pytest.mark.slow)])
def test_loss_scaling_cancels_out(repro, factor):
    repro.check_step(factor)


@pytest.mark.control
def test_optimizer_without_the_wrapper(repro):
    repro.check_step(wrapped=False)
