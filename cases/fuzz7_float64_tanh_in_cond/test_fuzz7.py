import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="gradients",
        apis=["tf.tanh", "tf.cond"],
        trigger="a float64 tanh in a cond is differentiated twice",
        when={"order": 2, "mode": "graph"},
    ),
    pytest.mark.needs(tf=">=2.4"),
]


@pytest.mark.affects(">=2.22", symptom=r"^AssertionError: $")
@pytest.mark.parametrize("at", [1.0, -0.25])
def test_tanh_has_a_second_derivative_in_a_cond(repro, at):
    repro.check_second_derivative(at)


@pytest.mark.control
def test_tanh_written_with_exponentials(repro):
    repro.check_second_derivative(written_with="exponentials")
