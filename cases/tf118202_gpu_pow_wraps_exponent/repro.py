"""On a GPU, an int64 pow with the exponent 66 gives the square.

Reported on 2.20, where -47 to the power 66 was 2209, as if the exponent were taken modulo 64. The
CPU and NumPy wrap the result around, and not the exponent.

Workaround: build the power from exponents below 64.
"""

import unittest

import tensorflow as tf


def ran_on(device, result):
    """Give the result as an array, unless TensorFlow fell back to another device."""
    if device.upper() not in result.device:
        raise unittest.SkipTest(f"this release does not run the op on the {device.upper()}")
    return result.numpy()


def wrapped_power(base, exponent):
    return (base**exponent + 2**63) % 2**64 - 2**63


def check_power(device="", base=-47, exponent=66, in_steps=False):
    x = tf.constant([base], tf.int64)
    if in_steps:
        power = tf.pow(tf.pow(x, exponent // 32), 32) * tf.pow(x, exponent % 32)
    else:
        power = tf.pow(x, tf.constant([exponent], tf.int64))
    (found,) = ran_on(device, power).tolist()
    expected = wrapped_power(base, exponent)
    complaint = f"the power is {found}, not {expected}"
    if found == wrapped_power(base, exponent % 64):
        complaint += f": the exponent {exponent} acts as {exponent % 64}"
    assert found == expected, complaint


if __name__ == "__main__":
    check_power()
