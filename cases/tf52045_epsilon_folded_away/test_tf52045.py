import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/52045",
    area="optimiser",
    upstream="closed",
    ops=["Sub+AddV2+Log"],
    apis=["tf.subtract", "tf.add"],
    trigger="an epsilon below 3e-8 is added to 1 - p, and p is 1",
    when={
        "mode": "optimiser",
        "op": "Sub>Add|AddV2",
        "if": "dtype == 'float32' and all(0 < other < 3e-8) and (x == 1).all() and (y == 1).any()",
    },
)


@pytest.mark.affects("==1.15.*", ">=2.1", symptom=r"became 0\.0$")
@pytest.mark.parametrize(("dtype", "epsilon"), [("float32", 1e-9), ("float64", 1e-20)])
@pytest.mark.examples(2)
@example(shape=[])
@given(shape=st.lists(st.integers(1, 5), max_size=3))
def test_epsilon_survives(repro, shape, dtype, epsilon):
    repro.check_guard(shape, dtype, epsilon)


@pytest.mark.control
def test_maximum_keeps_the_epsilon(repro):
    repro.check_guard(use_maximum=True)
