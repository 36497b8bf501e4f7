import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/61736",
        area="data",
        upstream="closed",
        apis=["tf.data.Dataset.save"],
        trigger="computing an element raises an error",
    ),
    pytest.mark.needs(tf=">=2.10"),
]


@pytest.mark.affects(">=2.10", symptom="Timeout")
@pytest.mark.parametrize(
    "texts", [("1", "2", "three"), pytest.param(("1", "two", "3"), marks=pytest.mark.slow)]
)
def test_save_raises_the_error(repro, texts):
    repro.using(timeout=4).check_error_is_raised(texts)


@pytest.mark.control
def test_looping_first(repro):
    repro.using(timeout=4).check_error_is_raised(loop_first=True)


@pytest.mark.control
def test_sound_elements_are_saved_within_the_limit(repro):
    assert repro.using(timeout=4).count_saved(("1", "2", "3")) == 3
