import numpy as np
import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/46648",
        area="math",
        upstream="closed",
        apis=["tf.repeat"],
        trigger="one count is far larger than the others",
    ),
    pytest.mark.needs(tf=["==1.15.*", ">=2.1"], device="cpu"),
]


@pytest.mark.affects("==1.15.*", ">=2.1,<2.9", ">=2.10", symptom="TooSlow")
@pytest.mark.parametrize("size", [4000, pytest.param(8000, marks=pytest.mark.slow)])
def test_uneven_counts_cost_no_more_than_even_ones(repro, expect, size):
    uneven, even = (repro.repeating.workload(size, flag) for flag in (True, False))
    expect.not_slower(uneven, than=even, factor=3, agree=0)


@pytest.mark.control
def test_gather_equals_numpy(repro):
    values, counts = [5, 6, 7, 8], [0, 2, 0, 5000]
    np.testing.assert_array_equal(repro.repeat_by_gather(values, counts), np.repeat(values, counts))
