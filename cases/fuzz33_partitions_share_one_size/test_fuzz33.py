import pytest
from hypothesis import given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        None,
        area="optimiser",
        apis=["tf.dynamic_partition"],
        trigger="another op fixes the length of one part, and the parts differ in length",
        when={"mode": "optimiser"},
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.2", symptom="the size of the second part is")
@pytest.mark.examples(3)
@given(sizes=st.lists(st.integers(2, 9), min_size=2, max_size=2, unique=True))
def test_each_part_has_its_own_size(repro, sizes):
    repro.check_size(*sizes)


@pytest.mark.control
def test_parts_taken_with_masks(repro):
    repro.check_size(masks=True)
