import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/6391",
    area="sparse",
    upstream="closed",
    apis=["tf.sparse.to_dense|tf.compat.v1.sparse_tensor_to_dense"],
    trigger="a gradient is asked for the values",
    when={"order": 1},
)


@pytest.mark.affects("<1.14", symptom="the gradient is None")
@pytest.mark.examples(4)
@example(size=2)
@given(size=st.integers(1, 12))
def test_gradient_reaches_the_values(repro, size):
    repro.check_gradient(size)


@pytest.mark.control
def test_adding_to_zeros(repro):
    repro.check_gradient(by_adding=True)
