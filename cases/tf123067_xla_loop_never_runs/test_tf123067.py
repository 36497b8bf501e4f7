import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/123067",
        area="xla",
        upstream="open",
        ops=["XLA+while_loop()+Less"],
        apis=["tf.while_loop"],
        trigger="an integer counts from 0 to a constant limit of 1, in steps above 1",
        when={"mode": "xla"},
    ),
    pytest.mark.needs(tf=">=2.5"),
]


@pytest.mark.affects(">=2.16", symptom="the counter ends at 0")
@pytest.mark.examples(3)
@example(step=2)
@given(step=st.integers(2, 9))
def test_body_runs_once(repro, step):
    repro.check_count(step)


@pytest.mark.control
def test_limit_as_a_tensor(repro):
    repro.check_count(constant_limit=False)
