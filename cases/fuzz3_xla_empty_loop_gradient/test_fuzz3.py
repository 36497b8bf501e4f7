import pytest
from hypothesis import example, given

from tfrepro.fuzz.strategies import trip_counts

pytestmark = [
    pytest.mark.report(
        None,
        area="xla",
        apis=["tf.while_loop"],
        trigger="maximum_iterations is 0",
        when={"order": 1, "mode": "xla"},
    ),
    pytest.mark.needs(tf=">=2.1"),
]


@pytest.mark.affects(">=2.1", symptom="greater than dynamic slice dimension")
@pytest.mark.examples(3)
@example(trips=0)
@given(trips=trip_counts())
def test_a_loop_of_any_length_has_a_gradient(repro, trips):
    repro.check_gradient(trips)


@pytest.mark.control
def test_a_bound_above_zero(repro):
    repro.check_gradient(spare_iterations=1)
