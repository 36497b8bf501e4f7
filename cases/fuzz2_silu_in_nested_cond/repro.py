"""The gradient of silu inside two nested conds raises a bare AssertionError.

silu has a custom gradient that refers to the tensors of the forward pass. The gradient of the outer
cond meets one that belongs to the inner branch, and asserts that it cannot. One cond is fine.

Found by fuzzing, and not reported upstream. Issue 44598 has the same assertion, with no script.

Workaround: write it as x * sigmoid(x).
"""

import numpy as np
import tensorflow as tf


def check_gradient(depth=2, by_hand=False):
    def nested(x, taken, left):
        if not left:
            return x * tf.sigmoid(x) if by_hand else tf.nn.swish(x)  # silu's older name
        return tf.cond(taken, lambda: nested(x, taken, left - 1), lambda: x)

    @tf.function(autograph=False)
    def gradient(x, taken):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = nested(x, taken, depth)
        return tape.gradient(y, x)

    found = gradient(tf.constant(0.0), tf.constant(True)).numpy()
    assert np.isclose(found, 0.5), f"the gradient is {found}"


if __name__ == "__main__":
    check_gradient()
