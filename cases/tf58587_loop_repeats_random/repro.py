"""With a global seed, the body of a tf.while_loop repeats the random number drawn before the loop.

An op without a seed of its own is given one that should set it apart from the other ops. In a
tf.function, the first draw of a loop's body and the first draw outside it yield the same stream.

Workaround: give each op a different seed.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_draws_differ(global_seed=5, shape=(), op_seeds=(None, None)):
    v1.enable_eager_execution()
    v1.set_random_seed(global_seed)

    def body(step, _):
        return step + 1, tf.random.uniform(shape, seed=op_seeds[1])

    @tf.function(autograph=False)
    def draw_twice():
        before = tf.random.uniform(shape, seed=op_seeds[0])
        _, inside = tf.while_loop(lambda step, _: step < 1, body, (0, tf.zeros(shape)))
        return before, inside

    before, inside = draw_twice()
    assert not np.array_equal(before, inside), f"both draws are {before.numpy()}"


if __name__ == "__main__":
    check_draws_differ()
