"""On a GPU, floormod(1.0, inf) is NaN, where Python, NumPy and the CPU give 1.

Reported on 2.9.2 for tf.experimental.numpy.divmod, and traced in the thread to this op.

Workaround: select the dividend where the divisor is infinite and has the same sign.
"""

import unittest

import numpy as np
import tensorflow as tf


def ran_on(device, result):
    """Give the result as an array, unless TensorFlow fell back to another device."""
    if device.upper() not in result.device:
        raise unittest.SkipTest(f"this release does not run the op on the {device.upper()}")
    return result.numpy()


def check_remainder(device="", dividend=1, dtype="float64", select_dividend=False):
    x, y = tf.constant([dividend], dtype), tf.constant([np.inf], dtype)
    remainder = tf.math.floormod(x, y)
    ran_on(device, remainder)
    if select_dividend:
        remainder = tf.where(tf.math.is_inf(y) & (x * y > 0), x, remainder)
    (found,) = remainder.numpy()
    assert found == dividend % np.inf, f"the remainder of {dividend} by infinity is {found}"


if __name__ == "__main__":
    check_remainder()
