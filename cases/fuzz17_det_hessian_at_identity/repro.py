"""The second derivative of det is wrong where two singular values are equal, as at the identity.

The gradient of det is built from a singular value decomposition, so that it exists for a singular
matrix. The gradient of that decomposition drops the terms of equal singular values, though det
itself is a polynomial. slogdet and logdet take the same route. A note in the gradient's source
admits the limit, but no error or warning does.

Found by fuzzing, and not reported upstream. Pull request 122823 proposed this gradient. Issue 55230
is about an older error in the same derivative.

Workaround: for an invertible matrix, write the first gradient as det(a) * transpose(inv(a)).
"""

import numpy as np
import tensorflow as tf


def check_hessian(scale=1.0, by_inverse=False):
    a = scale * tf.eye(2, dtype=tf.float64)
    with tf.GradientTape() as outer:
        outer.watch(a)
        with tf.GradientTape() as tape:
            tape.watch(a)
            det = tf.linalg.det(a)
        gradient = det * tf.transpose(tf.linalg.inv(a)) if by_inverse else tape.gradient(det, a)
        total = tf.reduce_sum(gradient * [[1, 2], [2, 4]])
    # The determinant is ad - bc, so its Hessian is the same everywhere.
    found, expected = outer.gradient(total, a).numpy().tolist(), [[4, -2], [-2, 1]]
    assert np.allclose(found, expected), f"the second derivative is {found}, not {expected}"


if __name__ == "__main__":
    check_hessian()
