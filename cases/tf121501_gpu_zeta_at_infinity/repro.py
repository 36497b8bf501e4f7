"""On a GPU, zeta(2, inf) is NaN, where every term of the sum is 0.

Reported on a nightly build of 2.22. A proposed fix traces it to a correction term that multiplies 0
by infinity, which the CPU's kernel guards against.

Workaround: select 0 where q is infinite.
"""

import unittest

import numpy as np
import tensorflow as tf


def ran_on(device, result):
    """Give the result as an array, unless TensorFlow fell back to another device."""
    if device.upper() not in result.device:
        raise unittest.SkipTest(f"this release does not run the op on the {device.upper()}")
    return result.numpy()


def check_limit(device="", power=2, dtype="float32", select_zero=False):
    q = tf.constant([np.inf, 1], dtype)
    sums = tf.math.zeta(tf.constant([power, 2], dtype), q)
    ran_on(device, sums)
    if select_zero:
        sums = tf.where(tf.math.is_inf(q), tf.zeros_like(sums), sums)
    at_infinity, at_one = sums.numpy()
    assert at_infinity == 0, f"zeta({power}, inf) is {at_infinity}"
    np.testing.assert_allclose(at_one, np.pi**2 / 6, rtol=1e-5)


if __name__ == "__main__":
    check_limit()
