import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/37351",
        area="ragged",
        upstream="closed",
        apis=["tf.where", "tf.RaggedTensor|tf.ragged.constant"],
        trigger="the condition is ragged, and the branches are scalars",
    ),
    pytest.mark.needs(tf=">=1.14"),
]


@pytest.mark.parametrize(
    "flat",
    [
        pytest.param(
            False,
            marks=pytest.mark.affects(">=1.14,<2.4", symptom=r"ValueError.*RaggedTensor.*len\(\)"),
        ),
        pytest.param(True, marks=pytest.mark.control),
    ],
)
@pytest.mark.examples(3)
@example(rows=[[2, 5], [], [5]])
@given(rows=st.lists(st.lists(st.integers(4, 6), max_size=4), min_size=1, max_size=4))
def test_scalars_broadcast_over_the_rows(repro, flat, rows):
    assert repro.mark_fives(rows, flat) == [[int(value == 5) for value in row] for row in rows]
