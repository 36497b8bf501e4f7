import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/18037",
        area="sparse",
        upstream="closed",
        apis=["tf.sparse.sparse_dense_matmul|tf.sparse_tensor_dense_matmul"],
        trigger="it runs on a GPU, and a row of the sparse matrix has three values or more",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(symptom="Unrepeatable", device="gpu")
@pytest.mark.examples(4)
@example(size=10, columns=100, repeats=20)  # as small as the report's
@example(size=300, columns=100, repeats=20)  # enough to keep a large card's blocks in a race
@given(size=st.integers(10, 400), columns=st.integers(1, 128), repeats=st.integers(5, 20))
def test_product_repeats(repro, expect, device, size, columns, repeats):
    expect.repeatable(repro.products.workload(device, size, columns, repeats), runs=2)


@pytest.mark.control
def test_dense_product_repeats(repro, expect, device):
    expect.repeatable(repro.products.workload(device, dense=True), runs=2)


@pytest.mark.control
def test_product_is_close_to_numpy(repro, device):
    repro.check_product(device)
