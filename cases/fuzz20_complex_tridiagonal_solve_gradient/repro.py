"""The gradient of tridiagonal_solve is wrong for a complex matrix.

It solves a second system with the transposed matrix, where a complex gradient needs the adjoint.
The gradient by the diagonals leaves the solution unconjugated as well.

Found by fuzzing, and not reported upstream.

Workaround: build the dense matrix, and use tf.linalg.solve.
"""

import numpy as np
import tensorflow as tf


def check_gradient(size=3, dense=False):
    diagonals = tf.constant(np.repeat([[1j], [4 + 1j], [1]], size, axis=1))
    matrix = 1j * np.eye(size, k=1) + (4 + 1j) * np.eye(size) + np.eye(size, k=-1)
    rhs = tf.constant(np.ones([size, 1], complex))
    with tf.GradientTape() as tape:
        tape.watch(rhs)
        x = tf.linalg.solve(matrix, rhs) if dense else tf.linalg.tridiagonal_solve(diagonals, rhs)
        total = tf.math.real(tf.reduce_sum(x))
    found = tape.gradient(total, rhs).numpy().ravel()
    expected = np.linalg.solve(matrix.conj().T, np.ones(size))
    assert np.allclose(found, expected), f"the gradient is {found}, and should be {expected}"


if __name__ == "__main__":
    check_gradient()
