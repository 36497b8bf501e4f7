import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/27680",
        area="data",
        upstream="closed",
        ops=["ShuffleDataset"],
        apis=["tf.data.Dataset.shuffle"],
        trigger="Python loops over the dataset more than once",
        when={"mode": "eager", "op": "ShuffleDataset"},
    ),
    pytest.mark.needs(tf=">=1.8"),
]


@pytest.mark.affects(">=1.14,<2.0", symptom="both epochs have the same order")
@pytest.mark.examples(3)
@example(size=40)
@given(size=st.integers(20, 100))
def test_each_loop_has_a_new_order(repro, size):
    repro.check_reshuffled(size)


@pytest.mark.control
def test_repeat_reshuffles(repro):
    repro.check_reshuffled(one_loop=True)
