"""The second derivative of elu is 0 just below zero, where it should be exp(x), nearly 1.

The gradient chooses its branch by the sign of the output. For a tiny x, exp(x) - 1 rounds to 0,
and so the point is taken to lie on the linear side.

Workaround: write elu with tf.where, which chooses by the sign of the input.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_second_derivative(point=-1e-30, dtype="float64", written_out=False):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(dtype, [1])
        elu = tf.where(x < 0, tf.exp(x) - 1, x) if written_out else tf.nn.elu(x)
        (first,) = tf.gradients(elu, x)
        (second,) = tf.gradients(first, x)
        (found,) = session.run(second, {x: [point]})
    assert np.isclose(found, np.exp(point)), f"got {found} for {np.exp(point)}"


if __name__ == "__main__":
    check_second_derivative()
