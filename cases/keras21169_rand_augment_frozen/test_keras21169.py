import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/21169",
        area="keras",
        upstream="closed",
        ops=["RandAugment()"],
        apis=["keras.layers.RandAugment"],
        trigger="it is called in Dataset.map or a tf.function",
    ),
    pytest.mark.needs(tf=">=2.19"),
]


@pytest.mark.affects("==2.19.0", symptom="batches got the same kind of operation")
@pytest.mark.parametrize("mode", ["dataset", pytest.param("function", marks=pytest.mark.slow)])
def test_each_batch_draws_its_operations(repro, mode):
    repro.check_operations_vary(mode)


@pytest.mark.control
def test_eager_calls(repro):
    repro.check_operations_vary("eager")
