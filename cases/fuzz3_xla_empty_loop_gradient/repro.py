"""Under XLA, the gradient of a while_loop with maximum_iterations=0 does not compile.

The gradient keeps each trip's values in a buffer with a row for each allowed trip. XLA compiles the
body though it never runs, and rejects its write of one row into a buffer of none.

Found by fuzzing, and not reported upstream.

Workaround: allow at least one iteration, and let the loop's condition stop it.
"""

import numpy as np
import tensorflow as tf


def check_gradient(trips=0, spare_iterations=0):
    def gradient(x, count):
        with tf.GradientTape() as tape:
            tape.watch(x)
            _, y = tf.while_loop(
                lambda trip, value: trip < count,
                lambda trip, value: (trip + 1, value * value),
                (0, x),
                maximum_iterations=trips + spare_iterations,
            )
        return tape.gradient(y, x)

    try:
        compiled = tf.function(gradient, autograph=False, jit_compile=True)
    except TypeError:  # before 2.5
        compiled = tf.function(gradient, autograph=False, experimental_compile=True)
    found = compiled(tf.ones([2]), tf.constant(trips)).numpy()
    assert np.allclose(found, 2**trips), f"the gradient is {found}"


if __name__ == "__main__":
    check_gradient()
