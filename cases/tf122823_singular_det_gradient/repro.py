"""The determinant of a singular matrix cannot be differentiated.

A determinant is a polynomial, and its gradient is the matrix of cofactors everywhere. TensorFlow
computes that as det(A) times the transposed inverse, which a singular matrix does not have.

Workaround: for a small matrix, write the determinant out.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_gradient(matrix=((1, 3), (2, 6)), dtype="float64", written_out=False):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(dtype, [2, 2])
        det = x[0, 0] * x[1, 1] - x[0, 1] * x[1, 0] if written_out else v1.matrix_determinant(x)
        (found,) = session.run(tf.gradients(det, x), {x: matrix})
    (a, b), (c, d) = matrix
    assert np.allclose(found, [[d, -c], [-b, a]]), f"the gradient is {found.tolist()}"


if __name__ == "__main__":
    check_gradient()
