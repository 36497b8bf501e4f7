import pytest

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/116436",
    area="optimiser",
    upstream="closed",
    ops=["Relu+ArgMin"],
    apis=["tf.nn.relu", "tf.argmin"],
    trigger="an entry is more negative than the first negative one",
    when={
        "mode": "optimiser",
        "op": "Relu>ArgMin",
        "if": "(argmin(x, other) != argmin(maximum(x, 0), other)).any()",
    },
)


@pytest.mark.affects(">=1.14,<2.22", symptom=r"got \[2\] for \[1\]")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_argmin_is_the_first_zero(repro, dtype):
    repro.check_argmin(dtype)


@pytest.mark.control
def test_relu_written_as_maximum(repro):
    repro.check_argmin(use_maximum=True)
