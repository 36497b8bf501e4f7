import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/13355",
        area="gradients",
        upstream="closed",
        apis=["tf.TensorArray", "tf.name_scope"],
        trigger="grad_ys was made in a scope called gradients",
        when={"order": 1, "mode": "graph"},
    ),
    pytest.mark.needs(tf=">=1.0"),
]


@pytest.mark.affects(">=1.0,<1.5", symptom=r"the gradient is \[\[0\.0")
@pytest.mark.parametrize("width", [1, 4])
def test_grad_ys_comes_through(repro, width):
    repro.check_gradient(width)


@pytest.mark.control
def test_weighted_sum(repro):
    repro.check_gradient(as_grad_ys=False)
