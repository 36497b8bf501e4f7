"""On a GPU, conv3d_transpose of an empty batch aborts the process.

Reported on 2.9 for its op, Conv3DBackpropInputV2, which is also the gradient of conv3d. A kernel is
set up for no elements, which fails a fatal CHECK.

Workaround: leave the op out when the batch is empty.
"""

import unittest

import numpy as np
import tensorflow as tf


def ran_on(device, result):
    """Give the result as an array, unless TensorFlow fell back to another device."""
    if device.upper() not in result.device:
        raise unittest.SkipTest(f"this release does not run the op on the {device.upper()}")
    return result.numpy()


def check_batch(device="", batch=0, channels=3, dtype="float64"):
    """Spread 4 planes of ones over 6, with a filter of 3."""
    planes = tf.ones([batch, 4, 1, 1, channels], dtype)
    filters = tf.ones([3, 1, 1, 2, channels], dtype)
    shape = [batch, 6, 1, 1, 2]
    found = ran_on(device, tf.nn.conv3d_transpose(planes, filters, shape, 1, "VALID"))
    overlaps = np.convolve(np.ones(4), np.ones(3)).reshape(6, 1, 1, 1)
    np.testing.assert_allclose(found, np.broadcast_to(channels * overlaps, shape), rtol=1e-3)


if __name__ == "__main__":
    check_batch()
