import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="xla",
        apis=["tf.repeat", "tf.cond"],
        trigger="the branch that is not taken has a repeat",
        when={"order": 1, "mode": "xla"},
    ),
    pytest.mark.needs(tf=">=2.7"),
]


@pytest.mark.affects(">=2.7", symptom="(?s)InvalidArgumentError.*requested shape has 0")
@pytest.mark.parametrize("times", [1, 2])
def test_a_branch_that_is_not_taken_does_no_harm(repro, times):
    repro.check_gradient(times)


@pytest.mark.control
def test_copies_stacked(repro):
    repro.check_gradient(stack=True)
