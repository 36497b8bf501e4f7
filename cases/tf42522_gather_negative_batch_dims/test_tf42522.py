import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/42522",
        area="shapes",
        upstream="closed",
        apis=["tf.gather"],
        trigger="batch_dims is negative",
        when={"mode": "graph"},
    ),
    pytest.mark.needs(tf=">=1.14"),
]


def check(repro, shape, batch_dims):
    params = np.arange(8).reshape(2, 4)
    indices = np.arange(np.prod(shape)).reshape(shape) % 4
    found = repro.traced_gather(params, indices, batch_dims)
    np.testing.assert_array_equal(found, params.take(indices, axis=1))


@pytest.mark.affects("==1.15.*", ">=2.1,<2.4", symptom="ValueError: .*Shape must be at least rank")
@pytest.mark.examples(4)
@example(shape=[2, 1, 2])
@given(shape=st.lists(st.integers(1, 3), min_size=1, max_size=4))
def test_batch_dims_of_minus_the_rank(repro, shape):
    check(repro, shape, -len(shape))


@pytest.mark.control
def test_batch_dims_of_zero(repro):
    check(repro, [2, 1, 2], 0)
