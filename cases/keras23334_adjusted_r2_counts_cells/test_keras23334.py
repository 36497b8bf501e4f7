import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/pull/23334",
        area="keras",
        upstream="merged",
        ops=["R2Score()+num_regressors()"],
        apis=["keras.metrics.R2Score"],
        trigger="num_regressors is set and there are several targets",
    ),
    pytest.mark.needs(tf=">=2.13"),
]


@pytest.mark.affects(">=2.13,<2.22", symptom=r"the adjusted score is 0\.\d+, not")
@pytest.mark.examples(3)
@example(rows=5, columns=3)
@given(rows=st.integers(5, 12), columns=st.integers(2, 4))
def test_adjustment_counts_rows(repro, rows, columns):
    repro.check_score(rows, columns)


@pytest.mark.control
def test_single_target(repro):
    repro.check_score(columns=1)
