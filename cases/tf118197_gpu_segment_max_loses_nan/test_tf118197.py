import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/118197",
        area="math",
        upstream="open",
        apis=["tf.math.unsorted_segment_max"],
        trigger="it runs on a GPU, and a segment holds a NaN",
        when={"op": "UnsortedSegmentMax", "if": "isnan(x).any()"},
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(
    symptom=r"the maximum of a lone NaN is -(3\.40282e\+38|1\.79769e\+308)", device="gpu"
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.examples(3)
@example(row_shape=[])
@given(row_shape=st.lists(st.integers(1, 40), min_size=1, max_size=2))
def test_nan_is_propagated(repro, device, dtype, row_shape):
    repro.check_maximum(device, row_shape, dtype)


@pytest.mark.control
def test_nans_added_afterwards(repro, device):
    repro.check_maximum(device, add_nans=True)
