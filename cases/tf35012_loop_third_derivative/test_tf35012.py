import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/35012",
        area="gradients",
        upstream="closed",
        ops=["StatelessWhile+TensorListPopBack"],
        apis=["tf.while_loop", "tf.function"],
        trigger="one persistent tape takes three derivatives",
        when={"order": 3, "mode": "graph"},
    ),
    pytest.mark.needs(tf=">=1.15"),
]


def assert_closed_form(found, exponent):
    expected = exponent * (exponent - 1) * (exponent - 2) * 2 ** (exponent - 3)
    assert found == pytest.approx(expected), f"the third derivative is {found}, not {expected}"


@pytest.mark.affects(">=1.15,<2.5", symptom="the third derivative is")
@pytest.mark.parametrize("exponent", [4, pytest.param(5, marks=pytest.mark.slow)])
def test_through_a_while_loop(repro, exponent):
    assert_closed_form(repro.third_derivative(exponent=exponent), exponent)


@pytest.mark.control
def test_through_an_unrolled_loop(repro):
    assert_closed_form(repro.third_derivative(unrolled=True), 4)
