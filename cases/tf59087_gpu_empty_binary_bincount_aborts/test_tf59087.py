import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/59087",
        area="math",
        upstream="closed",
        apis=["tf.math.bincount|tf.raw_ops.DenseBincount"],
        trigger="it runs on a GPU, with binary_output and an empty input",
        logs=["Check failed: work_element_count > 0"],
    ),
    pytest.mark.needs(tf=">=2.3"),
]


@pytest.mark.affects(symptom="SIGABRT: Check failed: work_element_count > 0", device="gpu")
@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.examples(2)
@example(bins=10)
@given(bins=st.integers(1, 1000))
def test_no_values_give_empty_bins(repro, device, dtype, bins):
    repro.check_bins(device, [], bins, dtype)


@pytest.mark.control
@pytest.mark.parametrize("values", [[3, 3], [10]], ids=["inside", "beyond"])
def test_some_values(repro, device, values):
    repro.check_bins(device, values)
