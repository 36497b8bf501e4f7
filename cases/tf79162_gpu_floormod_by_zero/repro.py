"""On a GPU, an int64 floormod by zero returns a number, where the CPU raises.

Reported on 2.18, where 2 modulo 0 was 2.

Workaround: call tf.debugging.assert_none_equal on the divisor and 0 first.
"""

import unittest

import tensorflow as tf


def ran_on(device, result):
    """Give the result as an array, unless TensorFlow fell back to another device."""
    if device.upper() not in result.device:
        raise unittest.SkipTest(f"this release does not run the op on the {device.upper()}")
    return result.numpy()


def check_refused(device="", shape=(2, 2), assert_first=False):
    twos, zeros = (tf.constant(value, tf.int64, shape) for value in (2, 0))
    assert (ran_on(device, tf.math.floormod(twos + 5, twos)) == 1).all()

    try:
        if assert_first:
            tf.debugging.assert_none_equal(zeros, tf.constant(0, tf.int64))
        found = tf.math.floormod(twos, zeros).numpy()
    except tf.errors.InvalidArgumentError:
        return
    raise AssertionError(f"the divisor 0 was accepted, and gave {found.flat[0]}")


if __name__ == "__main__":
    check_refused()
