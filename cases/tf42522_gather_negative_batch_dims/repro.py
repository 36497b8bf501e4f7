"""In a tf.function, tf.gather raises ValueError for a negative batch_dims that works eagerly.

A negative batch_dims counts back from the rank of the indices, so -3 with indices of rank 3 means
no batch axes. The kernel accepts that, but shape inference does not.

Workaround: add the rank of the indices to batch_dims.
"""

import numpy as np
import tensorflow as tf

tf.compat.v1.enable_eager_execution()


def traced_gather(params, indices, batch_dims):
    @tf.function(autograph=False)
    def gather(params, indices):
        return tf.gather(params, indices, axis=1, batch_dims=batch_dims)

    return gather(tf.constant(params), tf.constant(indices)).numpy()


if __name__ == "__main__":
    params, indices = np.arange(8).reshape(2, 4), np.arange(4).reshape(2, 1, 2)
    np.testing.assert_array_equal(traced_gather(params, indices, -3), params.take(indices, axis=1))
