"""On a GPU, an integer pow accepts a negative exponent, which the CPU and NumPy refuse.

Reported on 2.20.0 for int8, int16 and int64, where the results were zeros and ones. For int32 the
report found no GPU kernel.

Workaround: call tf.debugging.assert_non_negative on the exponent first.
"""

import unittest

import tensorflow as tf


def ran_on(device, result):
    """Give the result as an array, unless TensorFlow fell back to another device."""
    if device.upper() not in result.device:
        raise unittest.SkipTest(f"this release does not run the op on the {device.upper()}")
    return result.numpy()


def check_refused(device="", exponent=-1, dtype="int64", assert_first=False):
    bases = tf.constant([1, 2, 3], dtype)
    squares = ran_on(device, tf.pow(bases, tf.constant([2, 2, 2], dtype)))
    assert squares.tolist() == [1, 4, 9]

    exponents = tf.constant([exponent] * 3, dtype)
    try:
        if assert_first:
            tf.debugging.assert_non_negative(exponents)
        found = tf.pow(bases, exponents).numpy()
    except tf.errors.InvalidArgumentError:
        return
    raise AssertionError(f"the exponent {exponent} was accepted, and gave {found.tolist()}")


if __name__ == "__main__":
    check_refused()
