import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/118375",
        area="math",
        upstream="open",
        ops=["UnsortedSegmentMax"],
        apis=["tf.math.unsorted_segment_max"],
        trigger="a segment holds a NaN",
        when={"op": "UnsortedSegmentMax", "if": "isnan(x).any()"},
    ),
    pytest.mark.needs(tf=">=1.1"),
]


@pytest.mark.affects(">=1.1,<2.22", symptom=r"the maximum is given as 1\.0")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.examples(2)
@example(before=1, after=1)
@given(before=st.integers(1, 20), after=st.integers(1, 20))
def test_nan_is_propagated_or_skipped(repro, dtype, before, after):
    repro.check_maximum([6.0] * before + [float("nan")] + [1.0] * after, dtype)


@pytest.mark.control
def test_nan_masked_first(repro):
    repro.check_maximum(mask_nan=True)
