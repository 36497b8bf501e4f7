import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/21054",
        area="distribute",
        upstream="closed",
        ops=["MirroredStrategy()+evaluate()", "MirroredStrategy()+fit()"],
        apis=["tf.distribute.MirroredStrategy", "keras.Model.evaluate|keras.Model.fit"],
        trigger="a metric is updated by more than one replica, for more than one batch",
    ),
    pytest.mark.needs(tf=">=2.1"),
]


@pytest.mark.affects(">=2.18.1,<2.19.1", symptom="(12 examples give 28|20 examples give 124) true")
@pytest.mark.parametrize("batches", [3, pytest.param(5, marks=pytest.mark.slow)])
def test_each_example_counts_once(repro, batches):
    repro.check_count(batches)


@pytest.mark.control
def test_one_replica(repro):
    repro.check_count(replicas=1)
