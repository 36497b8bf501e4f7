"""keras.ops.quantile raises inside a tf.function if it is given a list of quantiles.

It ends with a transpose that moves the quantiles to the first axis. While tracing, the permutation
that it builds for this cannot be converted to a tensor.

Workaround: call it eagerly.
"""

import numpy as np
import tensorflow as tf


def check_quantile(quantiles=(0.5,), axis=1, traced=True):
    values = np.array([[1, 5, 9], [2, 4, 6]], "float32")

    def quantile(x):
        return tf.keras.ops.quantile(x, list(quantiles), axis=axis)

    run = tf.function(quantile, autograph=False) if traced else quantile
    np.testing.assert_allclose(run(tf.constant(values)), np.quantile(values, quantiles, axis=axis))


if __name__ == "__main__":
    check_quantile()
