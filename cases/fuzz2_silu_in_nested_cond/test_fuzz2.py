import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="gradients",
        apis=["tf.nn.silu|tf.nn.swish", "tf.cond"],
        trigger="the gradient is taken through two nested conds",
        when={"order": 1},
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.1", symptom=r"^AssertionError: $")
@pytest.mark.parametrize("depth", [2, 3])
def test_silu_has_a_gradient_in_nested_conds(repro, depth):
    repro.check_gradient(depth)


@pytest.mark.control
def test_silu_written_by_hand(repro):
    repro.check_gradient(by_hand=True)
