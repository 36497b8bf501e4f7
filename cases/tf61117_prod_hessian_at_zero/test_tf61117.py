import pytest

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/61117",
    area="gradients",
    upstream="closed",
    ops=["Prod+Cumprod"],
    apis=["tf.reduce_prod"],
    trigger="a factor is zero",
    when={"order": 2},
)


@pytest.mark.affects("<2.5", symptom=r"the Hessian is \[\[nan, .*\], \[nan, ")
@pytest.mark.affects(">=2.5,<2.22", symptom=r"the Hessian is \[\[-?0\.0, .*\], \[-?0\.0, ")
@pytest.mark.parametrize(
    ("factors", "dtype"), [([0.0, 3.0], "float32"), ([0.0, 2.0, 5.0], "float64")]
)
def test_hessian_at_a_zero_factor(repro, factors, dtype):
    repro.check_hessian(factors, dtype)


@pytest.mark.control
def test_factors_multiplied_one_by_one(repro):
    repro.check_hessian(one_by_one=True)
