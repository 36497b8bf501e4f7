import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="xla",
        apis=["tf.strided_slice", "tf.while_loop"],
        trigger="a loop takes an empty slice with a step of 2",
        when={"order": 1, "mode": "xla"},
    ),
    pytest.mark.needs(tf=">=2.5"),
]


@pytest.mark.affects(">=2.5", symptom="(?s)InvalidArgumentError.*must have the same size and shape")
@pytest.mark.parametrize("step", [-2])
def test_an_empty_slice_has_a_zero_gradient(repro, step):
    repro.check_gradient(step)


@pytest.mark.control
def test_a_step_of_one(repro):
    repro.check_gradient(step=1)
