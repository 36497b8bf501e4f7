"""cholesky of a complex matrix that is not positive definite returns zeros, and no NaN.

Up to 2.6 both real and complex matrices raise an error. From 2.7 a real one gets NaN, while a
complex one gets zeros, which later steps take for a factor. At times it also has stray numbers
above the diagonal.

Workaround: check that the factor's diagonal is positive, or check the eigenvalues first.
"""

import numpy as np
import tensorflow as tf


def check_failure_shows(dtype="complex64"):
    indefinite = tf.constant(np.array([[1, 2], [2, 1]], dtype))
    try:
        # What lies above the diagonal varies, and could be NaN by chance.
        factor = np.tril(tf.linalg.cholesky(indefinite).numpy())
    except tf.errors.InvalidArgumentError as error:
        if "decomposition was not successful" not in error.message:
            raise
    else:
        assert np.isnan(factor).any(), f"the factor is {factor.tolist()}"


if __name__ == "__main__":
    check_failure_shows()
