import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/48178",
        area="data",
        upstream="closed",
        ops=["Checkpoint()+ShuffleDatasetV3+RestoreV2"],
        apis=["tf.data.Dataset.shuffle", "tf.train.Checkpoint"],
        trigger="a seeded, shuffled dataset is restored between epochs",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0", symptom="the resumed job repeats the first epoch")
@pytest.mark.parametrize("size", [12, pytest.param(100, marks=pytest.mark.slow)])
def test_resumed_job_reads_the_second_epoch(repro, size):
    repro.check_resumed_order(size)


@pytest.mark.control
@pytest.mark.needs(tf=">=2.3")  # before that, an iterator that reshuffles cannot be saved
def test_checkpoint_of_one_iterator(repro):
    repro.check_resumed_order(one_iterator=True)
