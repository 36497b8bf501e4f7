"""On a GPU, abs of the complex number inf + nan j is NaN, where it should be infinite.

Reported on 2.17. With one infinite part the modulus is infinite, whatever the other part is. NumPy
and the CPU say so.

Workaround: select infinity where either part is infinite.
"""

import unittest

import numpy as np
import tensorflow as tf


def ran_on(device, result):
    """Give the result as an array, unless TensorFlow fell back to another device."""
    if device.upper() not in result.device:
        raise unittest.SkipTest(f"this release does not run the op on the {device.upper()}")
    return result.numpy()


def check_modulus(device="", size=1, dtype="complex128", select_infinity=False):
    z = np.full(size, complex(np.inf, np.nan), dtype)
    modulus = tf.abs(z)
    ran_on(device, modulus)
    if select_infinity:
        is_infinite = tf.math.is_inf(tf.math.real(z)) | tf.math.is_inf(tf.math.imag(z))
        modulus = tf.where(is_infinite, tf.constant(np.inf, modulus.dtype), modulus)
    found = modulus.numpy()
    assert (found == np.inf).all(), f"the modulus is given as {found.min()}"


if __name__ == "__main__":
    check_modulus()
