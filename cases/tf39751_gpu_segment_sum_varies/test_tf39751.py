import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/39751",
        area="math",
        upstream="closed",
        apis=["tf.math.unsorted_segment_sum"],
        trigger="it sums floats on a GPU, and op determinism is off",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(symptom="Unrepeatable", device="gpu")
@pytest.mark.examples(3)
@example(planes=30, segments=4, repeats=5)
@given(planes=st.integers(1, 8), segments=st.integers(1, 64), repeats=st.integers(2, 5))
def test_sums_repeat(repro, expect, device, planes, segments, repeats):
    expect.repeatable(repro.segment_sums.workload(device, planes, segments, repeats), runs=2)


@pytest.mark.control
@pytest.mark.needs(tf=">=2.8")
def test_sums_repeat_with_op_determinism(repro, expect, device):
    expect.repeatable(repro.segment_sums.workload(device, 4, deterministic=True), runs=2)


@pytest.mark.control
def test_sums_are_close_to_numpy(repro, device):
    repro.check_sums(device)
