"""A tape cannot differentiate tf.gather of a tf.function's result.

The gradient of gather is an IndexedSlices, and the function's backward pass took only tensors.

Workaround: multiply the result by 1 before gathering, which makes the gradient dense.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_gradient(length=3, index=2, densify=False):
    v1.enable_eager_execution()
    square = tf.function(lambda x: x * x, autograph=False)
    values = np.arange(1, length + 1, dtype="float32")
    x = tf.constant(values)
    with tf.GradientTape() as tape:
        tape.watch(x)
        squares = square(x)
        picked = tf.gather(squares * 1 if densify else squares, index)
    gradient = tf.convert_to_tensor(tape.gradient(picked, x))
    np.testing.assert_array_equal(gradient.numpy(), 2 * values * np.eye(length)[index])


if __name__ == "__main__":
    check_gradient()
