import pytest

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/124830",
    area="gradients",
    upstream="closed",
    ops=["EluGrad"],
    apis=["tf.nn.elu"],
    trigger="it is differentiated twice, just below zero",
    when={"order": 2, "op": "EluGrad"},
)


@pytest.mark.affects("<2.22", symptom=r"got 0\.0 for 1\.0")
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_second_derivative_just_below_zero(repro, dtype):
    repro.check_second_derivative(dtype=dtype)


@pytest.mark.control
def test_elu_written_out(repro):
    repro.check_second_derivative(written_out=True)
