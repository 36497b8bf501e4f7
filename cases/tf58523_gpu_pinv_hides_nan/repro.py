"""On a GPU, pinv of a matrix of NaNs is all zeros if the batch holds other matrices too.

Reported on 2.10.0. Alone, or on the CPU, the same matrix gives NaNs, which show that something went
wrong before.

Workaround: add 0 times each matrix's sum to its pseudo-inverse.
"""

import unittest

import numpy as np
import tensorflow as tf


def ran_on(device, result):
    """Give the result as an array, unless TensorFlow fell back to another device."""
    if device.upper() not in result.device:
        raise unittest.SkipTest(f"this release does not run the op on the {device.upper()}")
    return result.numpy()


def check_inverses(device="", sound=1, add_nans=False):
    """Invert a batch of `sound` ordinary matrices, and one of NaNs."""
    matrices = np.array([[[1, 2], [5, 7]]] * sound + [np.full((2, 2), np.nan)], "float32")
    inverses = tf.linalg.pinv(matrices)
    if add_nans:
        inverses += 0 * tf.reduce_sum(matrices, axis=[1, 2], keepdims=True)
    found = ran_on(device, inverses)
    assert np.isnan(found[-1]).all(), f"the pseudo-inverse of NaNs is {found[-1].tolist()}"
    np.testing.assert_allclose(found[:-1], np.linalg.inv(matrices[:-1]), rtol=1e-2)


if __name__ == "__main__":
    check_inverses()
