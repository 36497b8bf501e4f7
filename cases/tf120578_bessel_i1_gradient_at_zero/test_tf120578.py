import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/120578",
        area="gradients",
        upstream="closed",
        ops=["BesselI1+BesselI0"],
        apis=["tf.math.bessel_i1|tf.math.special.bessel_i1"],
        trigger="the gradient is taken at zero",
        when={"order": 1, "op": "BesselI1", "if": "(x == 0).any()"},
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.3,<2.22", symptom="the derivative is 1, not")
@pytest.mark.parametrize("dtype", ["float32", pytest.param("float64", marks=pytest.mark.slow)])
def test_derivative_at_zero_is_a_half(repro, dtype):
    repro.check_derivative(dtype)


@pytest.mark.control
def test_through_the_scaled_function(repro):
    repro.check_derivative(by_scaled=True)
