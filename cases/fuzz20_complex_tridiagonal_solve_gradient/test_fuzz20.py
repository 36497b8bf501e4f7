import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="gradients",
        apis=["tf.linalg.tridiagonal_solve"],
        trigger="the matrix is complex",
        when={
            "order": 1,
            "op": "TridiagonalSolve",
            "if": "'complex' in str(dtype)",
            "common": True,
        },
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0", symptom="the gradient is")
@pytest.mark.parametrize("size", [2, 5])
def test_the_gradient_solves_with_the_adjoint(repro, size):
    repro.check_gradient(size)


@pytest.mark.control
def test_a_dense_solve(repro):
    repro.check_gradient(dense=True)
