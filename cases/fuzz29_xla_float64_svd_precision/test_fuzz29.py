import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="xla",
        apis=["tf.linalg.svd"],
        trigger="the matrix is a float64",
        when={"mode": "xla", "op": "Svd", "if": "dtype == 'float64'", "common": True},
    ),
    pytest.mark.needs(tf=">=2.5"),
]


@pytest.mark.affects(">=2.5", symptom="the factors are off by \\S+e-(0[5-9]|1[012])")
@pytest.mark.parametrize("size", [4])
def test_the_factors_have_double_precision(repro, size):
    repro.check_factors(size)


@pytest.mark.control
def test_without_xla(repro):
    repro.check_factors(compiled=False)
