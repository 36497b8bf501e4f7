"""In a graph, argmin(relu(x)) points at the most negative entry instead of the first zero.

The arithmetic optimiser removes a monotonic function before an argmin. That is only sound if the
function is strictly monotonic, and ReLU makes all negative entries equal.

Workaround: write the ReLU as tf.maximum(x, 0).
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_argmin(dtype="float32", use_maximum=False):
    values = np.array([[4, -0.5, -9, 1]], dtype)
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(dtype, values.shape)
        rectified = tf.maximum(x, 0) if use_maximum else tf.nn.relu(x)
        index = tf.identity(tf.argmin(rectified, 1))  # a node that is fetched is never rewritten
        found = session.run(index, {x: values})
    expected = np.maximum(values, 0).argmin(axis=1)
    assert np.array_equal(found, expected), f"got {found} for {expected}"


if __name__ == "__main__":
    check_argmin()
