import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/46008",
    area="sparse",
    upstream="closed",
    apis=["tf.SparseTensor"],
    trigger="it is multiplied by a scalar",
    when={"order": 1},
)

refused = pytest.mark.affects(">=0.12", symptom="params must be at least a vector")


@pytest.mark.parametrize(
    ("dtype", "scale_values"),
    [
        pytest.param("float32", False, marks=refused),
        pytest.param("float64", False, marks=refused),
        pytest.param("float32", True, marks=pytest.mark.control),
    ],
)
@pytest.mark.examples(3)
@example(size=2)
@given(size=st.integers(1, 9))
def test_gradient_is_the_scalar(repro, dtype, scale_values, size):
    assert repro.gradient(size, dtype, scale_values).tolist() == [3] * size
