import pytest

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/3862",
    area="gradients",
    upstream="closed",
    ops=["Cumprod"],
    apis=["tf.math.cumprod"],
    trigger="the gradient is taken where the input has a zero",
    when={"order": 1, "op": "Cumprod", "if": "(x == 0).any()"},
)


@pytest.mark.affects("<2.5", symptom=r"the gradient is \[.*\bnan, 0\.0\]")
@pytest.mark.affects(">=2.5,<2.22", symptom=r"the gradient is \[.*\b0\.0, 0\.0\]")
@pytest.mark.parametrize(
    ("values", "dtype"), [([3, 0, 5], "float32"), ([0, 2], "float64")], ids=["middle", "first"]
)
def test_gradient_at_a_zero(repro, values, dtype):
    repro.check_gradient(values, dtype)


@pytest.mark.control
def test_unrolled_product(repro):
    repro.check_gradient([3, 0, 5], unrolled=True)


@pytest.mark.control
def test_gradient_without_a_zero(repro):
    repro.check_gradient([3, 2, 5])
