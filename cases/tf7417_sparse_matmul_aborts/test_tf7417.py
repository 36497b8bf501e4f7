import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/7417",
        area="sparse",
        upstream="closed",
        apis=["tf.sparse.sparse_dense_matmul|tf.compat.v1.sparse_tensor_dense_matmul"],
        trigger="an index is out of range",
    ),
    pytest.mark.needs(device="cpu"),
]


@pytest.mark.affects("<1.2", symptom="SIGABRT")
@pytest.mark.parametrize("index", [[0, 4], [2, 0]], ids=["column", "row"])
def test_index_past_the_end_is_refused(repro, index):
    repro.check_refused(index)


@pytest.mark.control
def test_last_valid_index(repro):
    assert repro.multiply([1, 3]).tolist() == [[0], [4]]
