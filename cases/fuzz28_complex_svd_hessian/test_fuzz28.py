import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="gradients",
        apis=["tf.linalg.svd"],
        trigger="the matrix is complex",
        when={"order": 2, "op": "Svd", "if": "'complex' in str(dtype)", "common": True},
    ),
    pytest.mark.needs(tf=">=2.1"),
]


@pytest.mark.affects(">=2.1", symptom="the second derivative is as large as")
@pytest.mark.parametrize("corner", [1j, (2 - 1j)])
def test_the_product_of_the_factors_is_linear(repro, corner):
    repro.check_hessian(corner)


@pytest.mark.control
def test_factors_from_eigh(repro):
    repro.check_hessian(by_eigh=True)
