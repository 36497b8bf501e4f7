import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/34683",
        area="functions",
        upstream="closed",
        apis=["tf.TensorArray", "tf.function"],
        trigger="the function returns the array",
        when={"mode": "graph"},
    ),
    pytest.mark.needs(tf=">=1.14"),
]

opaque = pytest.mark.affects(">=1.14", symptom="EagerTensor of variant")


@pytest.mark.parametrize(
    ("dtype", "restack"),
    [
        pytest.param("float32", False, marks=opaque),
        pytest.param("int32", False, marks=opaque),
        pytest.param("float32", True, marks=pytest.mark.control),
    ],
)
@pytest.mark.examples(3)
@example(shape=[2])
@given(shape=st.lists(st.integers(1, 4), min_size=1, max_size=3))
def test_caller_gets_a_tensor_array(repro, dtype, restack, shape):
    values = (4 + np.arange(np.prod(shape))).reshape(shape).astype(dtype)
    np.testing.assert_array_equal(repro.returned_contents(values, restack), values)
