import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/24679",
        area="ragged",
        upstream="closed",
        apis=["tf.RaggedTensor|tf.ragged.constant"],
        trigger="a for loop runs over its rows",
        when={"mode": "eager"},
    ),
    pytest.mark.needs(tf=">=1.13"),
]

REPORTED_ROWS = [[7, 8, 9], [], [1]]


@pytest.mark.affects("==1.13.*", symptom="InvalidArgumentError: .*out of bounds")
@pytest.mark.examples(4)
@example(rows=REPORTED_ROWS)
@given(rows=st.lists(st.lists(st.integers(0, 9), max_size=4), min_size=1, max_size=5))
def test_loop_ends_after_the_last_row(repro, rows):
    repro.check_rows(rows)


@pytest.mark.control
def test_loop_by_index(repro):
    repro.check_rows(REPORTED_ROWS, by_index=True)
