"""In a tf.function, a constant of shape [1] added after bias_add reaches only the first column.

The optimiser regroups the chain of additions. One of the constants ends up being treated as a
bias, which is not broadcast along the row. With oneDNN, the same rewrite raises an error instead.

Workaround: give the constants the full width of the row.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_sum(columns=2, full_width=False):
    v1.enable_eager_execution()
    weights, bias = tf.Variable(tf.ones([2, columns])), tf.Variable(tf.ones([columns]))
    width = columns if full_width else 1

    @tf.function(autograph=False)
    def model(x):
        hidden = tf.nn.bias_add(tf.matmul(x, weights), bias)
        return tf.constant([100.0] * width) + (tf.constant([10.0] * width) + hidden)

    found = model(tf.constant([[1.0, 2.0]])).numpy()
    expected = np.full([1, columns], 100 + 10 + (1 + 2) + 1)
    assert np.array_equal(found, expected), f"got {found.tolist()} for {expected.tolist()}"


if __name__ == "__main__":
    check_sum()
