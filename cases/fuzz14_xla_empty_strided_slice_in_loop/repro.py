"""Under XLA, the gradient of an empty slice with a step of 2 has the wrong length inside a loop.

The gradient of x[5:5:-2] for one element comes out with two, and adding it to the running total
fails to compile. Outside a loop the same slice is fine.

Found by fuzzing, and not reported upstream.

Workaround: give a slice that is empty a step of 1.
"""

import tensorflow as tf


def check_gradient(step=-2):
    @tf.function(autograph=False, jit_compile=True)
    def gradient(x, trips):
        def body(trip, _):
            return trip + 1, tf.reduce_sum(x[5:5:step])

        with tf.GradientTape() as tape:
            tape.watch(x)
            _, y = tf.while_loop(lambda trip, _: trip < trips, body, (0, 0.0), maximum_iterations=1)
        return tape.gradient(y, x)

    found = gradient(tf.ones([1]), tf.constant(1)).numpy().tolist()
    assert found == [0], f"the gradient is {found}"


if __name__ == "__main__":
    check_gradient()
