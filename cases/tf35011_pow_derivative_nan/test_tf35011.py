import numpy as np
import pytest

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/35011",
    area="gradients",
    upstream="closed",
    apis=["tf.pow"],
    trigger="a power of 0 is differentiated at 0",
    when={"order": 3, "op": "Pow", "if": "((x == 0) & (y == 0)).any()", "common": True},
)

POINTS = [0, 1.5]


def assert_derivative(found, exponent, order):
    expected = np.polynomial.Polynomial.basis(exponent).deriv(order)(np.array(POINTS))
    assert np.allclose(found, expected), f"the derivative is {found.tolist()}, not {expected}"


@pytest.mark.affects(">=0.12", symptom=r"the derivative is \[nan")
@pytest.mark.parametrize(("exponent", "order"), [(2, 3), (1, 2)])
def test_derivative_of_pow(repro, exponent, order):
    assert_derivative(repro.derivative(POINTS, exponent, order), exponent, order)


@pytest.mark.control
@pytest.mark.parametrize("exponent", [2, 4])
def test_third_derivative_of_a_product(repro, exponent):
    assert_derivative(repro.derivative(POINTS, exponent, as_product=True), exponent, 3)
