import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/35010",
        area="eager",
        upstream="closed",
        ops=["EagerPyFunc"],
        apis=["tf.py_function"],
        trigger="it is called eagerly, and returns a tensor",
        when={"mode": "eager"},
        finding="leak: tensors",
    ),
    pytest.mark.needs(tf=">=1.13"),
]


@pytest.mark.affects(">=1.13,<2.7", symptom="results are still alive")
@pytest.mark.examples(3)
@example(calls=20, shape=[4])
@given(calls=st.integers(10, 40), shape=st.lists(st.integers(1, 8), max_size=3))
def test_results_are_freed(repro, calls, shape):
    repro.check_results_are_freed(calls, shape)


@pytest.mark.control
def test_results_of_direct_calls_are_freed(repro):
    repro.check_results_are_freed(direct=True)
