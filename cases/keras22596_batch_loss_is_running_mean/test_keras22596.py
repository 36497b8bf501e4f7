import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/22596",
        area="keras",
        upstream="open",
        ops=["train_on_batch()", "test_on_batch()"],
        apis=["keras.Model.train_on_batch|keras.Model.test_on_batch"],
        trigger="it is called again with no reset_metrics() in between",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.16,<2.22", symptom="the second batch has a loss of 5,")
@pytest.mark.parametrize(
    "method", ["test_on_batch", pytest.param("train_on_batch", marks=pytest.mark.slow)]
)
def test_loss_is_of_this_batch(repro, method):
    repro.check_second_batch(method)


@pytest.mark.control
def test_metrics_reset_first(repro):
    repro.check_second_batch(reset=True)
