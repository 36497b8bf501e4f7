import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/38561",
        area="keras",
        upstream="closed",
        apis=["keras.Model.predict"],
        trigger="an axis that is declared as None has a new length",
        logs=["triggered tf.function retracing"],
        finding="retracing",
    ),
    pytest.mark.needs(tf=">=1.7"),
]


@pytest.mark.affects(">=2.0,<2.3", symptom=r"\d+ traces for")
@pytest.mark.parametrize("count", [7, pytest.param(20, marks=pytest.mark.slow)])
def test_new_lengths_reuse_a_trace(repro, count):
    repro.check_traces(list(range(3, 3 + count)))


@pytest.mark.control
def test_padded_lengths_reuse_a_trace(repro):
    repro.check_traces([3, 4, 5, 6, 7], pad=True)
