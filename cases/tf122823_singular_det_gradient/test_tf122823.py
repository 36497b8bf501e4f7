import pytest

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/pull/122823",
    area="gradients",
    upstream="closed",
    apis=["tf.linalg.det|tf.compat.v1.matrix_determinant"],
    trigger="the matrix is singular",
    when={"order": 1},
)


@pytest.mark.affects("<2.4", ">=2.5,<2.22", symptom="(?s)InvalidArgumentError.*not invertible")
@pytest.mark.affects(
    "==2.4.*", symptom=r"the gradient is \[\[-?0\.0, -?0\.0\], \[-?0\.0, -?0\.0\]\]"
)
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_gradient_is_the_cofactor_matrix(repro, dtype):
    repro.check_gradient(dtype=dtype)


@pytest.mark.control
def test_determinant_written_out(repro):
    repro.check_gradient(written_out=True)


@pytest.mark.control
def test_invertible_matrix(repro):
    repro.check_gradient([[1, 3], [2, 7]])
