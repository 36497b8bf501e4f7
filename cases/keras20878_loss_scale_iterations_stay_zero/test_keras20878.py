import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/20878",
        area="mixed precision",
        upstream="closed",
        ops=["LossScaleOptimizer()+iterations()", "mixed_float16()+iterations()"],
        apis=["keras.optimizers.LossScaleOptimizer|keras.mixed_precision.LossScaleOptimizer"],
        trigger="its iterations are read, as the TensorBoard callback does",
    ),
    pytest.mark.needs(tf=">=2.4"),
]


@pytest.mark.affects(">=2.16,<2.18.1", symptom="iterations is 0 after")
@pytest.mark.examples(3)
@example(steps=3)
@given(steps=st.integers(1, 5))
def test_iterations_count_the_steps(repro, steps):
    repro.check_count(steps)


@pytest.mark.control
def test_counter_of_the_inner_optimizer(repro):
    repro.check_count(of_inner=True)
