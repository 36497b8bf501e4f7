import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/10835",
    area="gradients",
    upstream="closed",
    apis=["tf.reduce_prod"],
    trigger="the axis is negative",
    when={"order": 1},
)


@pytest.mark.affects("<1.3", symptom=r"InvalidArgumentError: .*-\d is not (in|between)")
@pytest.mark.examples(4)
@example(shape=[2, 2], axis=-1)
@given(shape=st.lists(st.integers(1, 4), min_size=2, max_size=4), axis=st.sampled_from([-1, -2]))
def test_negative_axis(repro, shape, axis):
    repro.check_gradient(shape, axis)


@pytest.mark.control
def test_positive_axis(repro):
    repro.check_gradient(axis=1)
