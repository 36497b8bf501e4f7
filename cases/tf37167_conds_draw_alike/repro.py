"""With a global seed, random ops in separate tf.cond calls all draw the same number.

An op with no seed of its own gets one from a counter in its graph. Each branch in a tf.function is
a new graph, so the same op gets the same seed in every one. Upstream has this again as issue 61912.

Workaround: give each op a seed of its own.
"""

import tensorflow as tf

tf.compat.v1.enable_eager_execution()


def check_draws_differ(conds=4, shape=(), op_seeds=False):
    tf.compat.v1.set_random_seed(5)

    def draw_if(condition, seed):
        return tf.cond(
            condition, lambda: tf.random.uniform(shape, seed=seed), lambda: tf.zeros(shape)
        )

    @tf.function(autograph=False)
    def draws(condition):
        return [draw_if(condition, index + 1 if op_seeds else None) for index in range(conds)]

    distinct = {draw.numpy().tobytes() for draw in draws(tf.constant(True))}
    assert len(distinct) == conds, f"{len(distinct)} distinct among {conds} draws"


if __name__ == "__main__":
    check_draws_differ()
