import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/38628",
        area="functions",
        upstream="closed",
        pitfall=True,
        apis=["tf.function"],
        trigger="its body has a long loop over Python's range",
        finding="slow-start: tracing",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0", symptom=r"\d+ operations for 2 steps")
@pytest.mark.parametrize("steps", [50, pytest.param(1000, marks=pytest.mark.slow)])
def test_graph_does_not_grow_with_the_steps(repro, steps):
    repro.check_graph_size(steps)


@pytest.mark.control
def test_loop_over_tf_range(repro):
    repro.check_graph_size(over_tensor=True)
