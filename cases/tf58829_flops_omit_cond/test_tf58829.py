import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/58829",
        area="profiler",
        upstream="closed",
        apis=["tf.compat.v1.profiler.profile", "tf.cond"],
        trigger="the work lies in a branch",
        when={"mode": "graph"},
    ),
    pytest.mark.needs(tf=">=2.2"),
]


@pytest.mark.affects(">=2.2", symptom="counted 0 operations")
@pytest.mark.examples(3)
@example(size=20)
@given(size=st.integers(1, 500))
def test_branches_are_counted(repro, size):
    repro.check_flops(size)


@pytest.mark.control
def test_branch_traced_by_itself(repro):
    repro.check_flops(in_cond=False)
