import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/22018",
        area="keras",
        upstream="closed",
        ops=["activity_regularizer()"],
        apis=[
            "keras.regularizers.L2|keras.regularizers.l2|"
            "keras.regularizers.L1|keras.regularizers.l1"
        ],
        trigger="it is a layer's activity_regularizer, and a batch has several rows",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.16,<2.22", symptom=r"the penalty is (\d+) for \1 rows")
@pytest.mark.examples(3)
@example(rows=4)
@given(rows=st.integers(2, 64))
def test_penalty_is_a_mean_over_the_batch(repro, rows):
    repro.check_penalty(rows)


@pytest.mark.control
def test_batch_of_one(repro):
    repro.check_penalty(rows=1)
