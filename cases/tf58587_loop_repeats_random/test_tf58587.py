import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/58587",
        area="random",
        upstream="closed",
        ops=["While+RandomUniform"],
        apis=[
            "tf.random.uniform|tf.random.normal",
            "tf.while_loop",
            "tf.random.set_seed|tf.compat.v1.set_random_seed",
        ],
        trigger="there is a global seed, and the ops have none of their own",
        when={"mode": "graph"},
    ),
    pytest.mark.needs(tf=">=1.14"),
]


@pytest.mark.affects(">=2.2", symptom="both draws are")
@pytest.mark.examples(3)
@example(global_seed=5, shape=[])
@given(global_seed=st.integers(1, 1000), shape=st.lists(st.integers(1, 4), max_size=2))
def test_loop_draws_new_numbers(repro, global_seed, shape):
    repro.check_draws_differ(global_seed, shape)


@pytest.mark.control
def test_ops_with_their_own_seeds(repro):
    repro.check_draws_differ(op_seeds=(1, 2))
