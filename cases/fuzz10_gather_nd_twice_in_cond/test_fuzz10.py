import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="gradients",
        apis=["tf.gather_nd", "tf.cond"],
        trigger="one branch applies gather_nd twice",
        when={"order": 1, "mode": "graph"},
    ),
    pytest.mark.needs(tf=">=2.1"),
]


@pytest.mark.affects(">=2.1", symptom="(?s)TypeError.*must have the same number")
@pytest.mark.parametrize("times", [2, 3])
def test_gather_nd_has_a_gradient_in_a_cond(repro, times):
    repro.check_gradient(times)


@pytest.mark.control
def test_plain_gather(repro):
    repro.check_gradient(plain_gather=True)
