"""No gradient reaches the values of a SparseTensor once it is made dense.

The SparseToDense op was registered as not differentiable, so tf.gradients answers None and
raises nothing.

Workaround: densify by adding the SparseTensor to zeros with sparse_add.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_gradient(size=2, by_adding=False):
    """The gradient of a weighted sum of a diagonal matrix is the diagonal of the weights."""
    weights = 3 + np.arange(size * size, dtype="float32").reshape(size, size)
    with tf.Graph().as_default(), v1.Session() as session:
        values = tf.ones([size])
        sparse = tf.SparseTensor([[i, i] for i in range(size)], values, [size, size])
        if by_adding:
            dense = v1.sparse_add(tf.zeros([size, size]), sparse)
        else:
            dense = v1.sparse_tensor_to_dense(sparse)
        (gradient,) = tf.gradients(tf.reduce_sum(dense * weights), values)
        assert gradient is not None, "the gradient is None"
        np.testing.assert_array_equal(session.run(gradient), weights.diagonal())


if __name__ == "__main__":
    check_gradient()
