import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/44195",
        area="data",
        upstream="closed",
        ops=["set_seed()+MapDataset+RandomUniform"],
        apis=["tf.data.Dataset.map", "tf.random.set_seed"],
        trigger="a global seed is set, the mapped function draws, and each epoch is a new loop",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0", symptom="both epochs drew the same numbers")
@pytest.mark.parametrize("size", [3, pytest.param(50, marks=pytest.mark.slow)])
def test_each_epoch_draws_anew(repro, size):
    repro.check_epochs_differ(size)


@pytest.mark.control
def test_one_loop_over_repeat(repro):
    repro.check_epochs_differ(one_loop=True)


@pytest.mark.control
@pytest.mark.slow
def test_without_a_seed(repro):
    repro.check_epochs_differ(seed=None)
