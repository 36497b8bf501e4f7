import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/19793",
        area="keras",
        upstream="closed",
        apis=["keras.models.load_model|keras.saving.load_model"],
        trigger="a large model is in the .keras format",
    ),
    pytest.mark.needs(tf=">=2.13"),
]


@pytest.mark.affects(">=2.13,<2.16.2", symptom=r"the file was read \d+ times over")
@pytest.mark.parametrize("layers", [10, pytest.param(40, marks=pytest.mark.slow)])
def test_archive_is_read_about_once(repro, layers):
    repro.check_reads(layers)


@pytest.mark.control
def test_file_of_weights_is_read_about_once(repro):
    repro.check_reads(weights_only=True)
