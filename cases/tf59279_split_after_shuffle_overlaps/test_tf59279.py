import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/59279",
        area="data",
        upstream="open",
        pitfall=True,
        ops=["ShuffleDatasetV3+TakeDataset+SkipDataset"],
        apis=["tf.data.Dataset.shuffle", "tf.data.Dataset.take", "tf.data.Dataset.skip"],
        trigger="take and skip split a dataset that reshuffles",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0", symptom="validation examples are trained on")
@pytest.mark.examples(3)
@example(size=40)
@given(size=st.integers(20, 100))
def test_the_parts_share_no_example(repro, size):
    repro.check_disjoint(size)


@pytest.mark.control
def test_order_fixed_before_the_split(repro):
    repro.check_disjoint(fixed_order=True)
