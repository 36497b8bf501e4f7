import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/22071",
        area="profiler",
        upstream="closed",
        apis=["tf.compat.v1.profiler.profile", "tf.matmul"],
        trigger="the product is batched",
    ),
    pytest.mark.needs(tf=">=1.3"),
]


@pytest.mark.affects(">=1.3,<2.1", symptom=r"\b0 operations are counted")
@pytest.mark.examples(4)
@example(batch=3, size=20)
@given(batch=st.integers(1, 8), size=st.integers(2, 64))
def test_batched_product_is_counted(repro, batch, size):
    repro.check_flops(batch, size)


@pytest.mark.control
def test_single_products_are_counted(repro):
    repro.check_flops(one_by_one=True)
