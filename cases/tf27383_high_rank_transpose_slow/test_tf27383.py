import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/27383",
        area="math",
        upstream="closed",
        apis=["tf.transpose"],
        trigger="a tensor of high rank has axes that stay neighbours",
    ),
    pytest.mark.needs(tf=">=1.2", device="cpu"),
]


@pytest.mark.affects(">=1.2", symptom="TooSlow")
@pytest.mark.parametrize("dtype", ["float64", pytest.param("float32", marks=pytest.mark.slow)])
def test_rank_does_not_matter(repro, expect, dtype):
    as_written, merged = (repro.swap_groups.workload(flag, dtype) for flag in (False, True))
    expect.not_slower(as_written, than=merged, factor=3, agree=0)


@pytest.mark.control
def test_merged_transpose_equals_numpy(repro):
    repro.check_merged()
