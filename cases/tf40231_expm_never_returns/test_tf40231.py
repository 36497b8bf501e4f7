import numpy as np
import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/40231",
        area="math",
        upstream="closed",
        apis=["tf.linalg.expm"],
        trigger="a column's sum overflows",
    ),
    pytest.mark.needs(tf=">=1.5"),
]


@pytest.mark.affects(">=1.11,<2.4", symptom="Timeout")
@pytest.mark.parametrize(
    ("value", "dtype"),
    [(3e38, "float32"), pytest.param(1.5e308, "float64", marks=pytest.mark.slow)],
)
def test_overflow_returns_or_raises(repro, value, dtype):
    repro.using(timeout=5).expm_of_filled(value, dtype)


@pytest.mark.control
def test_finite_norm_gives_the_closed_form(repro):
    expected = np.eye(2) + np.expm1(2 * 10.0) / 2
    np.testing.assert_allclose(repro.expm_of_filled(10.0), expected, rtol=1e-4)
