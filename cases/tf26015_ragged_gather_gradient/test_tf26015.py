import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/26015",
        area="ragged",
        upstream="closed",
        apis=["tf.gather", "tf.RaggedTensor|tf.ragged.constant"],
        trigger="ragged tensors from a gather are multiplied",
        when={"order": 1},
    ),
    pytest.mark.needs(tf=">=1.13"),
]

REPORTED_ROWS = [[0, 1], [1]]


@pytest.mark.affects("==1.13.*", symptom="TypeError: .*int64.*int32")
@pytest.mark.parametrize(
    ("rows", "dtype"), [(REPORTED_ROWS, "float32"), ([[1], [0, 0, 1], [0]], "float64")]
)
def test_gradient_counts_each_use(repro, rows, dtype):
    repro.check_gradient(rows, dtype)


@pytest.mark.control
def test_flat_indices(repro):
    repro.check_gradient(REPORTED_ROWS, flat=True)
