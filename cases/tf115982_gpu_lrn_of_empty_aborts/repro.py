"""On a GPU, local response normalization of an empty tensor aborts the process.

Reported on 2.21.0 with an RTX 2080 Ti. cuDNN refuses a dimension of 0, and TensorFlow checks its
answer with a fatal CHECK. An empty result or an exception would do.

Workaround: leave the op out when its input is empty.
"""

import unittest

import numpy as np
import tensorflow as tf


def ran_on(device, result):
    """Give the result as an array, unless TensorFlow fell back to another device."""
    if device.upper() not in result.device:
        raise unittest.SkipTest(f"this release does not run the op on the {device.upper()}")
    return result.numpy()


def check_ordinary(device=""):
    found = ran_on(device, tf.nn.local_response_normalization(tf.ones([1, 1, 1, 3]), 2))
    np.testing.assert_allclose(found, 1 / np.sqrt(1 + 3), rtol=1e-4)


def check_empty(device="", shape=(1, 1, 1, 0)):
    check_ordinary(device)
    try:
        found = tf.nn.local_response_normalization(tf.ones(shape)).numpy()
    except tf.errors.InvalidArgumentError:
        return
    assert found.shape == tuple(shape), f"the result has the shape {found.shape}"


if __name__ == "__main__":
    check_empty()
