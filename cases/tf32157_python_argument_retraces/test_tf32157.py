import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/32157",
        area="functions",
        upstream="closed",
        pitfall=True,
        apis=["tf.function"],
        trigger="an argument is a Python number that changes from call to call",
        logs=["triggered tf.function retracing"],
        finding="retracing",
    ),
    pytest.mark.needs(tf=">=1.14"),
]


@pytest.mark.affects(">=1.14", symptom=r"(\d+) traces for \1 values")
@pytest.mark.examples(2)
@example(steps=20)
@given(steps=st.integers(3, 12))
def test_new_values_reuse_a_trace(repro, steps):
    repro.check_traces(steps)


@pytest.mark.control
def test_tensors_reuse_a_trace(repro):
    repro.check_traces(as_tensor=True)
