"""An index out of range in sparse_tensor_dense_matmul aborts the process.

The CPU kernel guarded the indices with a fatal CHECK, where bad input calls for an error status.

Workaround: compare the indices with the shape before feeding them.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def multiply(index):
    """A 2x4 matrix that has a single 1, times the column (1, 2, 3, 4)."""
    with tf.Graph().as_default(), v1.Session() as session:
        indices = v1.placeholder(tf.int64, [None, 2])
        sparse = tf.SparseTensor(indices, [1.0], [2, 4])
        product = v1.sparse_tensor_dense_matmul(sparse, tf.constant([[1.0], [2.0], [3.0], [4.0]]))
        return session.run(product, {indices: np.array([index])})


def check_refused(index):
    try:
        product = multiply(index)
    except tf.errors.InvalidArgumentError:
        return
    raise AssertionError(f"the index {index} was accepted, and gave {product.tolist()}")


if __name__ == "__main__":
    check_refused([0, 4])
