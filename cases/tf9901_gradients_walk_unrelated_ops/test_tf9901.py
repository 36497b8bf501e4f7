import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/9901",
    area="gradients",
    upstream="closed",
    apis=["tf.gradients"],
    trigger="x also feeds many ops that do not lead to y",
    when={"order": 1, "mode": "graph"},
)


def assert_not_visited(calls):
    assert calls < 0.5, f"tf.gradients makes {calls:.1f} calls for each unrelated op"


@pytest.mark.affects(">=0.12", symptom="calls for each unrelated op")
@pytest.mark.examples(3)
@example(unrelated=200)
@given(unrelated=st.integers(100, 400))
def test_unrelated_ops_cost_no_calls(repro, unrelated):
    assert_not_visited(repro.extra_calls_per_op(unrelated))


@pytest.mark.slow
@pytest.mark.affects(">=0.12", symptom="TooSlow")
def test_unrelated_ops_cost_no_time(repro, expect):
    crowded, bare = repro.differentiate.workload(5000), repro.differentiate.workload(0)
    expect.not_slower(crowded, than=bare, factor=2.5, agree=0)


@pytest.mark.control
def test_private_alias(repro):
    assert_not_visited(repro.extra_calls_per_op(200, alias=True))
