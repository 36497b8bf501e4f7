import pytest

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/11692",
    area="math",
    upstream="closed",
    apis=["tf.reduce_logsumexp"],
    trigger="every element is -inf",
    when={"op": "Max", "inside": "reduce_logsumexp", "if": "isneginf(x).all()", "common": True},
)

NOTHING = float("-inf")


@pytest.mark.affects("<1.4", symptom="is nan, not -inf")
@pytest.mark.parametrize(("length", "dtype"), [(2, "float32"), (9, "float64")])
def test_sum_of_nothing(repro, length, dtype):
    repro.check_logsumexp([NOTHING] * length, dtype)


@pytest.mark.control
def test_finite_shift(repro):
    repro.check_logsumexp([NOTHING, NOTHING], finite_shift=True)


@pytest.mark.control
def test_one_finite_element(repro):
    repro.check_logsumexp([NOTHING, 2.0])
