"""On a GPU, bincount with binary_output aborts the process if there is nothing to count.

Reported on 2.11.0 for its op, DenseBincount. A kernel is set up for no elements, which fails a
fatal CHECK.

Workaround: append a value beyond the last bin, and set maxlength so that it is ignored.
"""

import unittest

import tensorflow as tf


def ran_on(device, result):
    """Give the result as an array, unless TensorFlow fell back to another device."""
    if device.upper() not in result.device:
        raise unittest.SkipTest(f"this release does not run the op on the {device.upper()}")
    return result.numpy()


def check_bins(device="", values=(), bins=10, dtype="float32"):
    marks = tf.math.bincount(
        tf.constant(values, tf.int32),
        minlength=bins,
        maxlength=bins,
        dtype=tf.as_dtype(dtype),
        binary_output=True,
    )
    assert ran_on(device, marks).tolist() == [index in values for index in range(bins)]


if __name__ == "__main__":
    check_bins()
