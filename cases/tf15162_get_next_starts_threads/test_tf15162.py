import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/15162",
        area="data",
        upstream="closed",
        pitfall=True,
        apis=["tf.data.Iterator.get_next"],
        trigger="a loop calls get_next for each element, in a graph",
        when={"op": "IteratorGetNext"},
        finding="graph-growth|leak: threads",
    ),
    pytest.mark.needs(tf=">=1.4"),
]


@pytest.mark.affects(">=1.4", symptom="Growth: threads")
@pytest.mark.examples(2)
@example(steps=16)
@given(steps=st.integers(17, 48))
def test_get_next_in_the_loop(repro, expect, steps):
    expect.steady(repro.read_element.workload(), "threads", steps=steps)


@pytest.mark.control
def test_get_next_before_the_loop(repro, expect):
    expect.steady(repro.read_element.workload(anew=False), "threads", steps=16)
