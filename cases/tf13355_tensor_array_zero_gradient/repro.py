"""The gradient through a TensorArray is zero if grad_ys was made in a scope called "gradients".

A TensorArray keeps one gradient array for each call of tf.gradients, and tells the calls apart by
the name of the incoming gradient. A grad_ys from another such scope sends the write to one array
and the read to another.

Workaround: leave grad_ys out, and differentiate the sum of y times the upstream value.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_gradient(width=1, as_grad_ys=True):
    values = np.full([1, width], 3, "float32")
    weights = 7 + np.arange(width, dtype="float32").reshape(1, width)
    with tf.Graph().as_default(), v1.Session() as session:
        x = tf.constant(values)
        y = tf.TensorArray(tf.float32, size=1).write(0, x[0]).stack()
        with tf.name_scope("gradients"):
            upstream = tf.constant(weights)
        if as_grad_ys:
            (gradient,) = tf.gradients(y, x, grad_ys=upstream)
        else:
            (gradient,) = tf.gradients(tf.reduce_sum(y * upstream), x)
        stacked, found = session.run([y, gradient])
    np.testing.assert_array_equal(stacked, values)
    assert np.array_equal(found, weights), f"the gradient is {found.tolist()}, not {weights}"


if __name__ == "__main__":
    check_gradient()
