import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/pull/20609",
        area="distribute",
        upstream="merged",
        ops=["MirroredStrategy()+fit()"],
        apis=["tf.distribute.MirroredStrategy", "keras.Model.fit"],
        trigger="there is more than one replica",
    ),
    pytest.mark.needs(tf=">=2.1"),
]


@pytest.mark.affects(">=2.17.1,<2.18.1", symptom=r"the step is [24]\.00 times")
@pytest.mark.parametrize("replicas", [2, pytest.param(4, marks=pytest.mark.slow)])
def test_step_follows_the_mean_gradient(repro, replicas):
    repro.check_step(replicas)


@pytest.mark.control
def test_one_replica(repro):
    repro.check_step(replicas=1)
