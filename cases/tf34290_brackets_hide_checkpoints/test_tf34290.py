import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/34290",
        area="saved model",
        upstream="open",
        apis=["tf.train.CheckpointManager|tf.train.latest_checkpoint"],
        trigger="the path of the checkpoints has square brackets",
        logs=["Couldn't match files for checkpoint"],
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0", symptom="the latest checkpoint is None, of 3 on disk")
@pytest.mark.parametrize("name", ["units[64]", pytest.param("[a]/run", marks=pytest.mark.slow)])
def test_latest_is_found_and_the_rest_deleted(repro, name):
    repro.check_checkpoints(name)


@pytest.mark.control
def test_round_brackets(repro):
    repro.check_checkpoints("units(64)")
