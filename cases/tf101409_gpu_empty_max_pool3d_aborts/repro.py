"""On a GPU, max_pool3d aborts the process if its window is larger than its input.

Reported on 2.20.0 with cuDNN 9.3, for a Keras model whose convolution left 2 by 2 for a window of 3
by 3. The result has a dimension of 0, which fails a fatal CHECK. An empty result or an exception
would do.

Workaround: pool with padding="SAME", or keep the input as large as the window.
"""

import unittest

import numpy as np
import tensorflow as tf


def ran_on(device, result):
    """Give the result as an array, unless TensorFlow fell back to another device."""
    if device.upper() not in result.device:
        raise unittest.SkipTest(f"this release does not run the op on the {device.upper()}")
    return result.numpy()


def pool(channels, padding):
    return tf.nn.max_pool3d(tf.ones([1, 1, 2, 2, channels]), [1, 3, 3], [1, 2, 2], padding)


def check_padded(device="", channels=64):
    found = ran_on(device, pool(channels, "SAME"))
    assert found.tolist() == np.ones([1, 1, 1, 1, channels]).tolist()


def check_unpadded(device="", channels=64):
    check_padded(device, channels)
    try:
        found = pool(channels, "VALID").numpy()
    except (tf.errors.InvalidArgumentError, tf.errors.AbortedError):  # the second is oneDNN's
        return
    assert found.shape == (1, 1, 0, 0, channels), f"the result has the shape {found.shape}"


if __name__ == "__main__":
    check_unpadded()
