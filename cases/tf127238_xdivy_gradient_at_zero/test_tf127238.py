import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/127238",
        area="gradients",
        upstream="closed",
        ops=["xdivy()+Xdivy+NotEqual"],
        apis=["tf.math.xdivy"],
        trigger="the gradient is taken where the numerator is zero",
        when={"order": 1, "op": "Xdivy", "if": "((x == 0) & (y != 0)).any()"},
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0", symptom="the derivative is -?0, not")
@pytest.mark.parametrize("y", [4.0, pytest.param(-0.5, marks=pytest.mark.slow)])
def test_derivative_is_the_reciprocal(repro, y):
    repro.check_derivative(y)


@pytest.mark.control
def test_divide_no_nan(repro):
    repro.check_derivative(function="divide_no_nan")
