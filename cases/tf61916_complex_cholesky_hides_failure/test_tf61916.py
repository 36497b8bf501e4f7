import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/61916",
        area="math",
        upstream="closed",
        ops=["Cholesky+Complex", "Cholesky+complex64()", "Cholesky+complex128()"],
        apis=["tf.linalg.cholesky"],
        trigger="a complex matrix is not positive definite",
        when={"op": "Cholesky", "if": "'complex' in dtype and (linalg.eigvalsh(x) <= 0).any()"},
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(
    ">=2.7",
    when={"dtype": ["complex64", "complex128"]},
    symptom=r"the factor is \[\[0j, 0j\], \[0j, 0j\]\]",
)
@pytest.mark.parametrize(
    "dtype",
    [
        "complex64",
        pytest.param("complex128", marks=pytest.mark.slow),
        pytest.param("float32", marks=pytest.mark.control),
    ],
)
def test_failure_raises_or_gives_nan(repro, dtype):
    repro.check_failure_shows(dtype)
