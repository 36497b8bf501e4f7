import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/59830",
        area="ragged",
        upstream="closed",
        ops=[
            "reduce_std()+UnsortedSegmentSum+Square",
            "reduce_variance()+UnsortedSegmentSum+Square",
        ],
        apis=[
            "tf.math.reduce_std|tf.math.reduce_variance",
            "tf.ragged.constant|tf.RaggedTensor.from_row_splits|tf.RaggedTensor.from_row_lengths",
        ],
        trigger="the mean of a ragged float32 row is large beside its spread",
    ),
    pytest.mark.needs(tf=">=2.6"),
]


@pytest.mark.affects(">=2.6", symptom="the deviations are")
@pytest.mark.parametrize("offset", [10000, pytest.param(-3000, marks=pytest.mark.slow)])
def test_deviation_does_not_depend_on_the_mean(repro, offset):
    repro.check_std(offset)


@pytest.mark.control
def test_in_float64(repro):
    repro.check_std(dtype="float64")
