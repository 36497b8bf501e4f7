import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="gradients",
        apis=["tf.linalg.sqrtm"],
        trigger="the matrix is complex",
        when={
            "order": 1,
            "op": "MatrixSquareRoot",
            "if": "'complex' in str(dtype)",
            "common": True,
        },
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0", symptom="the gradient is")
@pytest.mark.parametrize("corner", [2j, (4 - 1j)])
def test_the_square_of_the_root_has_a_gradient_of_ones(repro, corner):
    repro.check_gradient(corner)


@pytest.mark.control
def test_an_iterated_root(repro):
    repro.check_gradient(iterate=True)
