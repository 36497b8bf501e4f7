import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="gradients",
        apis=["tf.linalg.det|tf.linalg.slogdet|tf.linalg.logdet"],
        trigger="two singular values are equal",
        when={"order": 2},
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.22", symptom="the second derivative is")
@pytest.mark.parametrize("scale", [1.0, 3.0])
def test_the_hessian_of_det_is_constant(repro, scale):
    repro.check_hessian(scale)


@pytest.mark.control
def test_gradient_by_the_inverse(repro):
    repro.check_hessian(by_inverse=True)
