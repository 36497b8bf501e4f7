"""The gradient of a batched gather lands on the wrong elements.

With one index for each batch element, and an axis between the batch axis and the gathered one, the
first batch element receives the whole gradient and the second none. Nothing is raised, except on
1.15, which refuses a batch_dims equal to the rank of the indices.

Workaround: multiply by a one-hot mask and sum.
"""

import numpy as np
import tensorflow as tf

tf.compat.v1.enable_eager_execution()


def gradient(shape, indices, one_hot=False):
    """Of the sum of x[n, :, indices[n]] over n."""
    x = tf.ones(shape)
    with tf.GradientTape() as tape:
        tape.watch(x)
        if one_hot:
            picked = tf.reduce_sum(x * tf.one_hot(indices, shape[2])[:, None], axis=2)
        else:
            picked = tf.gather(x, indices, axis=2, batch_dims=1)
    return tf.convert_to_tensor(tape.gradient(picked, x)).numpy()


if __name__ == "__main__":
    np.testing.assert_array_equal(gradient([2, 2, 3], [2, 0]), [[[0, 0, 1]] * 2, [[1, 0, 0]] * 2])
