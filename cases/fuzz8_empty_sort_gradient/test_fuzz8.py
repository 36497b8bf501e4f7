import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        None,
        area="gradients",
        apis=["tf.sort|tf.math.top_k"],
        trigger="the sorted axis is empty",
        when={"order": 1},
    ),
    pytest.mark.needs(tf=">=1.13"),
]


@pytest.mark.affects(">=1.13", symptom=r"(?s)InvalidArgumentError.*(delta != 0|cannot infer)")
@pytest.mark.examples(3)
@example(length=0)
@given(length=st.integers(0, 8))
def test_a_sort_of_any_length_has_a_gradient(repro, length):
    repro.check_gradient(length)


@pytest.mark.control
def test_gathered_by_argsort(repro):
    repro.check_gradient(gather=True)
