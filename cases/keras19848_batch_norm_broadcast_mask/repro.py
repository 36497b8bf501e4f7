"""BatchNormalization computes the wrong mean and variance if its mask has to be broadcast.

It sums the inputs under the broadcast mask, but counts them in the mask as given. Even a mask
that hides nothing changes the result.

Workaround: broadcast the mask to all axes of the input but the last.
"""

import numpy as np
import tensorflow as tf


def check_standardised(mask_shape=(1, 2, 1)):
    x = np.arange(24, dtype="float32").reshape(1, 2, 3, 4)
    layer = tf.keras.layers.BatchNormalization()
    found = layer(tf.constant(x), mask=tf.ones(mask_shape, tf.bool), training=True).numpy()
    expected = (x - x.mean(axis=(0, 1, 2))) / x.std(axis=(0, 1, 2))
    assert np.allclose(found, expected, atol=1e-3), f"the output has mean {found.mean():.2f}"


if __name__ == "__main__":
    check_standardised()
