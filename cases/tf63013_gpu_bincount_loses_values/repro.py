"""On a GPU, bincount loses values once there are about 47,000 bins.

Reported on 2.15.0 with an RTX 3090 Ti, as new in 2.14. Of 50,000 different values it counted
42,950, and of 45,000 all. That fits a product of value and number of bins that overflows an int32.

Workaround: pass dtype=tf.int64.
"""

import unittest

import numpy as np
import tensorflow as tf


def ran_on(device, result):
    """Give the result as an array, unless TensorFlow fell back to another device."""
    if device.upper() not in result.device:
        raise unittest.SkipTest(f"this release does not run the op on the {device.upper()}")
    return result.numpy()


def check_counts(device="", bins=50000, dtype="int32"):
    counts = ran_on(device, tf.math.bincount(tf.range(bins), dtype=tf.as_dtype(dtype)))
    assert counts.sum() == bins, f"of {bins} values, {counts.sum()} were counted"
    np.testing.assert_array_equal(counts, np.ones(bins))


if __name__ == "__main__":
    check_counts()
