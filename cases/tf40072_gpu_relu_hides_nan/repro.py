"""On a GPU, relu of NaN is 0, which hides the fault that produced the NaN.

Reported on 2.2 with a GTX 1080. The CPU gives NaN.

Workaround: select the input where it is NaN.
"""

import unittest

import numpy as np
import tensorflow as tf


def ran_on(device, result):
    """Give the result as an array, unless TensorFlow fell back to another device."""
    if device.upper() not in result.device:
        raise unittest.SkipTest(f"this release does not run the op on the {device.upper()}")
    return result.numpy()


def check_relu(device="", size=1, dtype="float32", select_nan=False):
    x = np.full(size, np.nan, dtype)
    activations = tf.nn.relu(x)
    ran_on(device, activations)
    if select_nan:
        activations = tf.where(tf.math.is_nan(x), x, activations)
    found = activations.numpy()
    assert np.isnan(found).all(), f"relu of NaN is {np.nanmax(found)}"


if __name__ == "__main__":
    check_relu()
