"""The gradient of tf.norm is NaN at a vector of zeros, and spreads to all that produced it.

The norm is the square root of a sum of squares. The root's derivative is infinite at 0, and is
multiplied by 0. The usual choice at this kink is a gradient of 0, as for abs.

Workaround: take the root of the sum of squares plus a small constant.
"""

import numpy as np
import tensorflow as tf


def guarded_norm(x, axis):
    return tf.sqrt(tf.reduce_sum(x * x, axis) + 1e-12)


def check_gradient(rows=((3, 4), (0, 0)), by_norm=True):
    x = tf.constant(rows, tf.float32)
    with tf.GradientTape() as tape:
        tape.watch(x)
        lengths = (tf.norm if by_norm else guarded_norm)(x, axis=1)
    found = tape.gradient(lengths, x).numpy()
    expected = [np.divide(row, np.linalg.norm(row) or 1) for row in rows]
    assert np.allclose(found, expected, atol=1e-4), f"the gradient is {found.tolist()}"


if __name__ == "__main__":
    check_gradient()
