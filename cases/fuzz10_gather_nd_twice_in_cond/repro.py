"""The gradient of gather_nd applied twice inside a cond raises a TypeError.

The branch's gradient is sparse and the other's is dense. For one gather_nd, or for any number of
gathers, the cond reconciles the two. Here it complains that its branches return different things.

Found by fuzzing, and not reported upstream.

Workaround: use gather, where the indices are for one axis.
"""

import tensorflow as tf


def check_gradient(times=2, plain_gather=False):
    def gathered(x):
        for _ in range(times):
            x = tf.gather(x, [1, 1]) if plain_gather else tf.gather_nd(x, [[1], [1]])
        return x

    @tf.function(autograph=False)
    def gradient(x, taken):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.cond(taken, lambda: gathered(x), lambda: x)
        return tf.convert_to_tensor(tape.gradient(y, x))

    found = gradient(tf.ones([2]), tf.constant(True)).numpy().tolist()
    assert found == [0, 2], f"the gradient is {found}"


if __name__ == "__main__":
    check_gradient()
