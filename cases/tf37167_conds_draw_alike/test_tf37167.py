import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/37167",
        area="random",
        upstream="closed",
        ops=["If+RandomUniform"],
        apis=[
            "tf.random.uniform|tf.random.normal",
            "tf.cond",
            "tf.random.set_seed|tf.compat.v1.set_random_seed",
        ],
        trigger="there is a global seed, and the ops have none of their own",
        when={"mode": "graph"},
    ),
    pytest.mark.needs(tf=">=1.14"),
]


@pytest.mark.parametrize(
    "op_seeds",
    [
        pytest.param(False, marks=pytest.mark.affects(">=1.14", symptom="1 distinct among")),
        pytest.param(True, marks=pytest.mark.control),
    ],
)
@pytest.mark.examples(3)
@example(conds=4, shape=[])
@given(conds=st.integers(2, 5), shape=st.lists(st.integers(1, 4), max_size=2))
def test_each_cond_draws_its_own_numbers(repro, op_seeds, conds, shape):
    repro.check_draws_differ(conds, shape, op_seeds)
