import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="gradients",
        apis=["tf.math.cumprod"],
        trigger="the input is complex",
        when={"order": 1, "op": "Cumprod", "if": "'complex' in str(dtype)", "common": True},
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0", symptom="the gradient is")
@pytest.mark.parametrize("first", [1j, (2 - 3j)])
def test_the_derivative_is_conjugated(repro, first):
    repro.check_gradient(first)


@pytest.mark.control
def test_by_logarithms(repro):
    repro.check_gradient(by_logs=True)
