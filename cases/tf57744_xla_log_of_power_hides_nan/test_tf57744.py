import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/57744",
        area="xla",
        upstream="closed",
        ops=["XLA+Pow+Log"],
        apis=["tf.pow", "tf.math.log"],
        trigger="the base is negative and the exponent is not an even integer",
        when={"mode": "xla", "op": "Pow>Log", "if": "((x < 0) & (y % 2 != 0)).any()"},
    ),
    pytest.mark.needs(tf=">=2.5"),
]


@pytest.mark.affects(">=2.5", symptom=r"the logarithm is -(0\.608|3\.296)")
@pytest.mark.parametrize("value", [-1.5, pytest.param(-3.0, marks=pytest.mark.slow)])
def test_logarithm_is_nan(repro, value):
    repro.check_logarithm(value)


@pytest.mark.control
def test_logarithm_taken_outside(repro):
    repro.check_logarithm(log_outside=True)
