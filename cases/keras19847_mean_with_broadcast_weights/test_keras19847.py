import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/pull/19847",
        area="keras",
        upstream="merged",
        apis=["keras.metrics.Mean"],
        trigger="one row of sample weights serves the whole batch",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects("==2.16.1", symptom=r"the mean of (\d+) rows of ones is \1\b")
@pytest.mark.examples(3)
@example(rows=4)
@given(rows=st.integers(2, 32))
def test_weights_are_broadcast(repro, rows):
    repro.check_mean_of_ones(rows)


@pytest.mark.control
def test_weights_broadcast_first(repro):
    repro.check_mean_of_ones(broadcast=True)
