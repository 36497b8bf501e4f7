import pytest

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/74893",
    area="math",
    upstream="open",
    apis=["tf.math.floordiv"],
    trigger="the divisor is infinite, and the signs differ",
    when={
        "op": "FloorDiv",
        "if": "dtype[:5] == 'float' and (isinf(y) & (x * y < 0)).any()",
        "common": True,
    },
)

each_input = pytest.mark.parametrize(
    ("dividend", "divisor", "dtype"),
    [(2.5, float("-inf"), "float32"), (-2.5, float("inf"), "float64")],
)


@pytest.mark.affects(">=0.12", symptom=r"got -0\.0 for -1\.0")
@each_input
def test_quotient_rounds_down(repro, dividend, divisor, dtype):
    repro.check_floordiv(dividend, divisor, dtype)


@pytest.mark.control
@each_input
def test_quotient_with_a_correction(repro, dividend, divisor, dtype):
    repro.check_floordiv(dividend, divisor, dtype, correct=True)
