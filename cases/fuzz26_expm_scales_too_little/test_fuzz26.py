import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="math",
        ops=["expm()"],
        apis=["tf.linalg.expm"],
        trigger="the matrix's 1-norm is above 4",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0", symptom="the relative error is")
@pytest.mark.parametrize(("value", "dtype"), [(7.8, "float32"), (10.7, "float64")])
def test_expm_of_a_number_is_exp(repro, value, dtype):
    repro.check_exponential(value, dtype)


@pytest.mark.control
def test_halved_and_squared(repro):
    repro.check_exponential(halve=True)
