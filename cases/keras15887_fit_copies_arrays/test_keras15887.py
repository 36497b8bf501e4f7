import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/15887",
        area="keras",
        upstream="closed",
        apis=["keras.Model.fit"],
        trigger="the training data is a large NumPy array",
    ),
    pytest.mark.needs(tf=">=2.0", device="cpu"),
]


@pytest.mark.affects(">=2.0", symptom=r"fit took [\d.]+ times the memory")
@pytest.mark.parametrize("rows", [1000, pytest.param(4000, marks=pytest.mark.slow)])
def test_arrays_are_not_copied_whole(repro, rows):
    repro.check_copies(rows)


@pytest.mark.control
def test_batches_from_a_generator(repro):
    repro.check_copies(from_generator=True)
