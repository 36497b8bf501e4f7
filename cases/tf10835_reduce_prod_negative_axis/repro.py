"""The gradient of reduce_prod fails if the axis is negative.

The gradient gathers the lengths of the reduced axes from the input's shape, and used the axis as
an index without first wrapping it round.

Workaround: count the axis from the front.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_gradient(shape=(2, 2), axis=-1):
    values = np.resize([2.0, 3.0, 5.0, 7.0], shape)
    with tf.Graph().as_default(), v1.Session() as session:
        x = tf.constant(values, tf.float32)
        found = session.run(tf.gradients(tf.reduce_prod(x, axis), x)[0])
    np.testing.assert_allclose(found, values.prod(axis, keepdims=True) / values, rtol=1e-5)


if __name__ == "__main__":
    check_gradient()
