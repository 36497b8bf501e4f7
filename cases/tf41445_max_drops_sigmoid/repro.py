"""reduce_max(sigmoid(x)) gives the maximum of x itself, unless the sigmoid is fetched too.

The graph optimiser moves a monotonic function behind the maximum, where it has less to do. If the
maximum is the node that is fetched, the function then comes too late to count. The upstream report
names no function, so the sigmoid is a reconstruction.

Workaround: take the maximum first, or from 1.11 on, fetch the sigmoid as well.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def row_maxima(values, function="sigmoid", fetch_both=False):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, values.shape)
        squashed = getattr(tf, function)(x)
        maxima = tf.reduce_max(squashed, axis=1)
        return session.run([maxima, squashed] if fetch_both else [maxima], {x: values})[0]


if __name__ == "__main__":
    np.testing.assert_allclose(row_maxima(np.float32([[-1, 0.5, 2]])), [0.880797], rtol=1e-5)
