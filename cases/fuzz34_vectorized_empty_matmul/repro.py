"""Under vectorized_map, the product of an empty matrix and a fixed one has the wrong shape.

The rows are multiplied as one matrix, which is then reshaped with a size of -1. An empty product
does not say what that size is, so [0, 3] times [3, 4] does not come out as [0, 4].

Found by fuzzing, and not reported upstream.

Workaround: multiply the whole batch with tf.matmul, which broadcasts.
"""

import tensorflow as tf


def check_shape(batch=2, rows=0, columns=4, vectorized=True):
    matrices, weights = tf.ones([batch, rows, 3]), tf.ones([3, columns])
    if vectorized:
        products = tf.vectorized_map(lambda matrix: tf.matmul(matrix, weights), matrices)
    else:
        products = tf.matmul(matrices, weights)
    found = products.numpy().shape
    assert found == (batch, rows, columns), f"the products have the shape {found}"


if __name__ == "__main__":
    check_shape()
