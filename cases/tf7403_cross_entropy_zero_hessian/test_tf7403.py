import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/7403",
        area="gradients",
        upstream="closed",
        apis=["tf.nn.softmax_cross_entropy_with_logits"],
        trigger="it is differentiated twice",
        when={"order": 2},
    ),
    pytest.mark.needs(tf=["<1.0", ">=1.1"]),
]


@pytest.mark.affects("<1.0", symptom=r"row is \[-?0\.0, -?0\.0")
@pytest.mark.parametrize(("odds", "dtype"), [((3, 1), "float32"), ((1, 2, 5), "float64")])
def test_hessian_equals_the_closed_form(repro, odds, dtype):
    repro.check_hessian_row(odds, dtype)


@pytest.mark.control
def test_loss_from_log_softmax(repro):
    repro.check_hessian_row(fused=False)
