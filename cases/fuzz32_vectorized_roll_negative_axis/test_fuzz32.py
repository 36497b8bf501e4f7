import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="functions",
        ops=["vectorized_map()+roll()"],
        apis=["tf.vectorized_map", "tf.roll"],
        trigger="the axis is negative",
    ),
    pytest.mark.needs(tf=">=2.3"),
]


@pytest.mark.affects(">=2.6", symptom="the rows are")
@pytest.mark.parametrize("shift", [1, -2])
def test_each_row_is_rolled_by_itself(repro, shift):
    repro.check_rows(shift)


@pytest.mark.control
def test_an_axis_from_the_front(repro):
    repro.check_rows(axis=0)
