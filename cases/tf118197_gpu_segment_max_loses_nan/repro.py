"""On a GPU, unsorted_segment_max of a lone NaN is the lowest float.

Reported on 2.20. The GPU's atomic maximum ignores a NaN, so the segment keeps its starting value
and looks empty.

Workaround: add the segment sums of the NaNs alone to the result.
"""

import unittest

import numpy as np
import tensorflow as tf


def ran_on(device, result):
    """Give the result as an array, unless TensorFlow fell back to another device."""
    if device.upper() not in result.device:
        raise unittest.SkipTest(f"this release does not run the op on the {device.upper()}")
    return result.numpy()


def check_maximum(device="", row_shape=(), dtype="float32", add_nans=False):
    rows = np.stack([np.full(row_shape, value, dtype) for value in (7, np.nan, -2)])
    segments = [0, 4, 5]
    maxima = tf.math.unsorted_segment_max(rows, segments, 9)
    if add_nans:
        nans = tf.where(tf.math.is_nan(rows), rows, tf.zeros_like(rows))
        maxima += tf.math.unsorted_segment_sum(nans, segments, 9)
    found = ran_on(device, maxima)[segments]
    assert np.isnan(found[1]).all(), f"the maximum of a lone NaN is {np.nanmin(found[1]):g}"
    np.testing.assert_array_equal(found, rows)


if __name__ == "__main__":
    check_maximum()
