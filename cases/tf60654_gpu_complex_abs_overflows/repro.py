"""On a GPU, abs of a large complex number is infinite, though the modulus fits its type.

Reported on 2.11.0 with an RTX 2080 Ti, for 3.4e307 + 0j, whose square does not fit a float64.

Workaround: divide by the larger part first, and multiply the modulus by it.
"""

import unittest

import numpy as np
import tensorflow as tf


def ran_on(device, result):
    """Give the result as an array, unless TensorFlow fell back to another device."""
    if device.upper() not in result.device:
        raise unittest.SkipTest(f"this release does not run the op on the {device.upper()}")
    return result.numpy()


def check_modulus(device="", real=3.4e307, dtype="complex128", rescale=False):
    z = np.array([real], dtype)
    if rescale:
        parts = tf.math.real(z), tf.math.imag(z)
        scale = tf.maximum(tf.abs(parts[0]), tf.abs(parts[1]))
        modulus = scale * tf.abs(tf.complex(parts[0] / scale, parts[1] / scale))
    else:
        modulus = tf.abs(z)
    (found,) = ran_on(device, modulus)
    assert np.isclose(found, real, rtol=1e-5), f"the modulus of {real:g} is given as {found}"


if __name__ == "__main__":
    check_modulus()
