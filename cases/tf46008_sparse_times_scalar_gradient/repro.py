"""A SparseTensor times a scalar has a value, but asking for its gradient raises an error.

The gradient picks the dense factor's entries with gather_nd, which refuses a scalar.

Workaround: multiply the values, and build a new SparseTensor.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def gradient(size=2, dtype="float32", scale_values=False):
    """Of the sum of 3 * diag(1, 2, ...), with respect to the diagonal."""
    with tf.Graph().as_default(), v1.Session() as session:
        values = tf.constant(np.arange(1, size + 1), dtype)
        indices, shape = [[n, n] for n in range(size)], [size, size]
        if scale_values:
            product = tf.SparseTensor(indices, values * 3.0, shape)
        else:
            product = tf.SparseTensor(indices, values, shape) * 3.0
        return session.run(tf.gradients(tf.reduce_sum(product.values), values))[0]


if __name__ == "__main__":
    np.testing.assert_array_equal(gradient(), [3, 3])
