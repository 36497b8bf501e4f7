import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/47853",
        area="ragged",
        upstream="closed",
        apis=["tf.ragged.constant"],
        trigger="it is given long NumPy arrays",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0", symptom=r"\d+ more calls for")
@pytest.mark.parametrize("lengths", [(3000, 2000), pytest.param((50000,), marks=pytest.mark.slow)])
def test_calls_do_not_follow_the_numbers(repro, lengths):
    repro.check_calls(lengths)


@pytest.mark.control
def test_from_row_lengths(repro):
    repro.check_calls(by_lengths=True)
