import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/58123",
        area="math",
        upstream="closed",
        apis=["tf.math.segment_max"],
        trigger="it runs on a GPU, and the segment ids leave one out",
        when={"op": "SegmentMax", "if": "y.size > 0 and unique(y).size <= y.max()"},
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(
    symptom=r"an empty segment's maximum is -(3\.40282e\+38|1\.79769e\+308)", device="gpu"
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.examples(3)
@example(empty=1, width=4)
@given(empty=st.integers(1, 50), width=st.integers(1, 50))
def test_empty_segment_is_zero(repro, device, dtype, empty, width):
    repro.check_empty_segments(device, empty, width, dtype)


@pytest.mark.control
def test_zero_selected_explicitly(repro, device):
    repro.check_empty_segments(device, select_zero=True)
