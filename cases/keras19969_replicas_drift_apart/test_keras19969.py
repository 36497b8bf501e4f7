import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/pull/19969",
        area="distribute",
        upstream="merged",
        ops=["MirroredStrategy()+fit()"],
        apis=["tf.distribute.MirroredStrategy", "keras.Model.fit"],
        trigger="the replicas get different examples",
    ),
    pytest.mark.needs(tf=">=2.2"),
]


@pytest.mark.affects(">=2.16,<2.17.1", symptom="the replicas hold different weights")
@pytest.mark.parametrize("replicas", [2, pytest.param(4, marks=pytest.mark.slow)])
def test_every_replica_has_the_same_weights(repro, replicas):
    repro.check_copies_agree(replicas)


@pytest.mark.control
def test_same_examples_on_each_replica(repro):
    repro.check_copies_agree(inputs=(1, 2, 1, 2))
