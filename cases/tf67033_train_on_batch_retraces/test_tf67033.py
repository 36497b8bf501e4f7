import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/67033",
        area="keras",
        upstream="closed",
        apis=["keras.Model.train_on_batch"],
        trigger="a loop calls it",
        logs=["triggered tf.function retracing"],
        finding="retracing",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.16,<2.18.1", symptom="later calls was traced again")
@pytest.mark.parametrize("calls", [3, pytest.param(10, marks=pytest.mark.slow)])
def test_equal_batches_reuse_a_trace(repro, calls):
    repro.check_traces(calls)


@pytest.mark.control
@pytest.mark.needs(tf=">=2.2")  # for train_step
def test_train_step_in_a_function(repro):
    repro.check_traces(own_function=True)
