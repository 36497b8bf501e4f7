import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/62521",
        area="xla",
        upstream="closed",
        ops=["XLA+Abs+Mul"],
        apis=["tf.abs"],
        trigger="the square of an integer overflows",
        when={
            "mode": "xla",
            "op": "Mul|Square>Abs",
            "if": "dtype[:3] == 'int' and (square(x, dtype=float) > iinfo(dtype).max).any()",
        },
    ),
    pytest.mark.needs(tf=["==1.15.*", ">=2.1"]),
]


@pytest.mark.affects(">=2.2,<2.22", symptom=r"the absolute values are \[-\d+, 9\]")
@pytest.mark.parametrize(("dtype", "overflows"), [("int8", 12), ("int32", 50_000)])
def test_abs_of_a_wrapped_square(repro, dtype, overflows):
    repro.check_abs_of_square([overflows, 3], dtype)


@pytest.mark.control
def test_square_widened_first(repro):
    repro.check_abs_of_square(widen=True)
