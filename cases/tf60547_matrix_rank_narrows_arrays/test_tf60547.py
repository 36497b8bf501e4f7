import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/60547",
        area="math",
        upstream="closed",
        ops=["matrix_rank()+Svd"],
        apis=["tf.linalg.matrix_rank"],
        trigger="the matrix is a float64 NumPy array that float32 cannot stand in for",
    ),
    pytest.mark.needs(tf=">=2.1"),
]


@pytest.mark.affects(">=2.1", symptom="the rank is [01], not 2")
@pytest.mark.parametrize(
    "diagonal",
    [
        pytest.param((1, 1e-9), id="small"),
        pytest.param((1e300, 1e300), marks=pytest.mark.slow, id="huge"),
    ],
)
def test_array_keeps_its_precision(repro, diagonal):
    repro.check_rank(diagonal)


@pytest.mark.control
def test_tensor_instead_of_array(repro):
    repro.check_rank(as_tensor=True)
