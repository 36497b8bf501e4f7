import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/63013",
        area="math",
        upstream="closed",
        apis=["tf.math.bincount"],
        trigger="it runs on a GPU, with about 47,000 bins or more",
        when={
            "op": "Bincount|DenseBincount",
            "if": "dtype == 'int32' and (x * float(y) >= 2**31).any()",
        },
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(symptom=r"of \d+ values, [1-9]\d* were counted", device="gpu")
@pytest.mark.examples(3)
@example(bins=50000)
@given(bins=st.integers(47000, 200000))
def test_every_value_is_counted(repro, device, bins):
    repro.check_counts(device, bins)


@pytest.mark.control
def test_fewer_bins(repro, device):
    repro.check_counts(device, bins=45000)


@pytest.mark.control
def test_int64_counts_on_any_device(repro):
    repro.check_counts(dtype="int64")
