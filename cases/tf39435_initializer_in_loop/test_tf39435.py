import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/39435",
    area="graph growth",
    upstream="closed",
    pitfall=True,
    apis=["tf.compat.v1.global_variables_initializer"],
    trigger="a loop calls it for each reset",
    when={"op": "NoOp"},
    finding="graph-growth",
)


@pytest.mark.parametrize(
    "build_once",
    [
        pytest.param(False, marks=pytest.mark.affects(">=0.12", symptom="Growth", device="any")),
        pytest.param(True, marks=pytest.mark.control),
    ],
)
@pytest.mark.examples(3)
@example(shape=[4, 4], steps=30)
@given(shape=st.lists(st.integers(1, 6), min_size=1, max_size=3), steps=st.integers(16, 32))
def test_graph_stays_the_same_size(repro, expect, build_once, shape, steps):
    expect.steady(repro.resetting.workload(shape, build_once), "result", steps=steps)
