"""On a GPU, det or slogdet of a scalar aborts the process, where the CPU raises.

Reported on 2.17. The GPU's kernel reads the size of the last dimension before it checks that there
is one.

Workaround: call tf.debugging.assert_rank_at_least(x, 2) first.
"""

import unittest

import tensorflow as tf


def ran_on(device, result):
    """Give the result as an array, unless TensorFlow fell back to another device."""
    if device.upper() not in result.device:
        raise unittest.SkipTest(f"this release does not run the op on the {device.upper()}")
    return result.numpy()


def check_refused(device="", function="det", dtype="complex64", assert_first=False):
    determinant = getattr(tf.linalg, function)
    ran_on(device, tf.nest.flatten(determinant(tf.constant([[2, 0], [0, 3]], dtype)))[0])

    scalar = tf.constant(2, dtype)
    try:
        if assert_first:
            tf.debugging.assert_rank_at_least(scalar, 2)
        found = determinant(scalar)
    except (tf.errors.InvalidArgumentError, ValueError):
        return
    raise AssertionError(f"a scalar was accepted, and gave {found}")


if __name__ == "__main__":
    check_refused()
