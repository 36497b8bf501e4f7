import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/42835",
        area="gradients",
        upstream="open",
        apis=["tf.GradientTape.jacobian"],
        trigger="a loop calls it eagerly",
        logs=["triggered tf.function retracing"],
        finding="retracing",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0", symptom=r"(\d+) traces for \1 Jacobians")
@pytest.mark.parametrize("calls", [3, pytest.param(10, marks=pytest.mark.slow)])
def test_jacobians_reuse_a_trace(repro, calls):
    repro.check_traces(calls)


@pytest.mark.control
def test_inside_a_function(repro):
    repro.check_traces(in_function=True)
