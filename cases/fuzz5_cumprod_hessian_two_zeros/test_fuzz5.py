import pytest

pytestmark = pytest.mark.report(
    None,
    area="gradients",
    ops=["Cumprod"],
    apis=["tf.math.cumprod"],
    trigger="two factors are zero",
    when={"order": 2},
)


@pytest.mark.affects(">=0.12", symptom=r"the Hessian is \[\[(nan|-?0\.0), (nan|-?0\.0)\]")
@pytest.mark.parametrize("reverse", [False, True])
def test_hessian_at_two_zeros(repro, reverse):
    repro.check_hessian(reverse)


@pytest.mark.control
def test_products_written_by_hand(repro):
    repro.check_hessian(by_hand=True)
