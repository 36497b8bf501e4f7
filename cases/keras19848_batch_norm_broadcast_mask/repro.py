"""BatchNormalization computes the wrong mean and variance if its mask has to be broadcast.

It sums the inputs under the broadcast mask, but counts them in the mask as given. Even a mask
that hides nothing changes the result.

Workaround: broadcast the mask to all axes of the input but the last.
"""

import numpy as np
import tensorflow as tf


def check_standardised(shape=(1, 2, 3, 4), mask_shape=(1, 2, 1)):
    x = np.arange(np.prod(shape), dtype="float32").reshape(shape)
    layer = tf.keras.layers.BatchNormalization()
    found = layer(tf.constant(x), mask=tf.ones(mask_shape, tf.bool), training=True).numpy()
    axes = tuple(range(x.ndim - 1))
    expected = (x - x.mean(axes)) / x.std(axes)
    assert np.allclose(found, expected, atol=1e-3), f"the output has mean {found.mean():.2f}"


if __name__ == "__main__":
    check_standardised()
