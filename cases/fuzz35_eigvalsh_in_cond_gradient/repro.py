"""XLA cannot compile the gradient of a cond that has eigvalsh in a branch.

The op has a second output for the eigenvectors, which eigvalsh does not ask for. The graph gives
it the shape [0], and XLA makes it a whole matrix. A cond keeps that output for the gradient, and
its branches then differ in rank. From 2.7 to 2.10, that aborts the process.

Found by fuzzing, and not reported upstream.

Workaround: take the eigenvalues from tf.linalg.eigh.
"""

import numpy as np
import tensorflow as tf


def check_gradient(size=2, eigh=False):
    @tf.function(autograph=False, jit_compile=True)
    def gradient(matrix, is_wanted):
        def trace():
            return tf.reduce_sum(tf.linalg.eigh(matrix)[0] if eigh else tf.linalg.eigvalsh(matrix))

        with tf.GradientTape() as tape:
            tape.watch(matrix)
            total = tf.cond(is_wanted, trace, lambda: tf.reduce_sum(matrix))
        return tape.gradient(total, matrix)

    found = gradient(tf.linalg.diag(tf.range(1.0, size + 1)), tf.constant(True)).numpy()
    assert np.allclose(found, np.eye(size), atol=1e-4), f"the gradient is {found.tolist()}"


if __name__ == "__main__":
    check_gradient()
