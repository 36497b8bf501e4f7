import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/19891",
        area="distribute",
        upstream="closed",
        ops=["MirroredStrategy()+evaluate()"],
        apis=["tf.distribute.MirroredStrategy", "keras.Model.evaluate|keras.Model.fit"],
        trigger="there is more than one replica",
    ),
    pytest.mark.needs(tf=">=2.1"),
]


@pytest.mark.affects(">=2.16,<2.18.1", symptom=r"is reported as (2\.5|1)$")
@pytest.mark.parametrize("replicas", [2, pytest.param(4, marks=pytest.mark.slow)])
def test_loss_covers_the_whole_batch(repro, replicas):
    repro.check_loss(replicas)


@pytest.mark.control
def test_one_replica(repro):
    repro.check_loss(replicas=1)
