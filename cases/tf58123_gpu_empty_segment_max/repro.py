"""On a GPU, segment_max of an empty segment is the lowest float, where the manual promises 0.

Reported on 2.10.0, for segment ids that start at 1. The CPU gives 0.

Workaround: count each segment's rows with segment_sum, and select 0 where there are none.
"""

import unittest

import numpy as np
import tensorflow as tf


def ran_on(device, result):
    """Give the result as an array, unless TensorFlow fell back to another device."""
    if device.upper() not in result.device:
        raise unittest.SkipTest(f"this release does not run the op on the {device.upper()}")
    return result.numpy()


def check_empty_segments(device="", empty=1, width=4, dtype="float32", select_zero=False):
    rows = np.arange(1, 4 * width + 1, dtype=dtype).reshape(4, width)
    segments = empty + np.arange(4, dtype="int32")
    maxima = tf.math.segment_max(rows, segments)
    ran_on(device, maxima)
    if select_zero:
        counts = tf.math.segment_sum(tf.ones_like(rows), segments)
        maxima = tf.where(counts > 0, maxima, tf.zeros_like(maxima))
    found = maxima.numpy()
    assert not found[:empty].any(), f"an empty segment's maximum is {found[:empty].min():g}"
    np.testing.assert_array_equal(found[empty:], rows)


if __name__ == "__main__":
    check_empty_segments()
