import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/22871",
        area="data",
        upstream="closed",
        ops=["ShuffleDataset"],
        apis=["tf.data.Dataset.shuffle"],
        trigger="it has a seed, and reshuffle_each_iteration is False",
    ),
    pytest.mark.needs(tf=">=1.4"),
]


@pytest.mark.affects(">=1.4,<1.13", symptom="give the same order")
@pytest.mark.examples(3)
@example(size=40, seed=11)
@given(size=st.integers(20, 100), seed=st.integers(1, 1000))
def test_seed_decides_the_order(repro, size, seed):
    repro.check_seeds_differ(size, seed)


@pytest.mark.control
def test_cached_shuffle(repro):
    repro.check_seeds_differ(cached=True)
