import pytest
from hypothesis import example, given
from hypothesis import strategies as st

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
@pytest.mark.examples(3)
@example(steps=50)
@given(steps=st.integers(10, 200))
def test_graph_does_not_grow_with_the_steps(repro, steps):
    repro.check_graph_size(steps)


@pytest.mark.control
def test_loop_over_tf_range(repro):
    repro.check_graph_size(over_tensor=True)
