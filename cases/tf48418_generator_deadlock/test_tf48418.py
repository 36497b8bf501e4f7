import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/48418",
        area="data",
        upstream="closed",
        apis=[
            "tf.data.Dataset.from_generator",
            "tf.config.threading.set_inter_op_parallelism_threads",
        ],
        trigger="there is one inter-op thread, and the generator uses TensorFlow",
    ),
    pytest.mark.needs(tf=">=1.14"),
]


@pytest.mark.affects(">=1.14,<2.6", symptom="Timeout")
@pytest.mark.parametrize("count", [8, pytest.param(40, marks=pytest.mark.slow)])
def test_generator_yields_every_batch(repro, count):
    expected = [[start + 1, start + 2] for start in range(0, count, 4)]
    assert repro.using(timeout=5).elements(count) == expected


@pytest.mark.control
def test_map_yields_every_batch(repro):
    assert repro.elements(generator=False) == [[1, 2], [5, 6]]
