import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/125686",
        area="optimiser",
        upstream="closed",
        ops=["while_loop()+reshape()+Reshape"],
        apis=["tf.while_loop", "tf.reshape"],
        trigger="a loop's variable is reshaped to one shape both before the loop and inside it",
        when={"mode": "optimiser"},
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.2", symptom=r"the loop returns \[\]")
@pytest.mark.examples(3)
@example(trips=5)
@given(trips=st.integers(1, 8))
def test_loop_returns_its_variable(repro, trips):
    repro.check_doubling(trips)


@pytest.mark.control
def test_without_constant_folding(repro):
    repro.check_doubling(constant_folding=False)
