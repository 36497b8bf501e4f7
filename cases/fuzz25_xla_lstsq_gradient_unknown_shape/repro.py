"""Under XLA, the gradient of lstsq fails an internal check if the matrix's size is unknown.

lstsq then chooses in a cond between its formulas for a tall and for a wide matrix. Compiling the
gradient stops in XLA's inference of dynamic dimensions.

Found by fuzzing, and not reported upstream.

Workaround: give the matrix a static shape.
"""

import numpy as np
import tensorflow as tf


def check_gradient(rows=4, static=False):
    rhs = tf.ones([rows, 1])

    @tf.function(
        autograph=False,
        jit_compile=True,
        input_signature=[tf.TensorSpec([rows, 3] if static else [None, None])],
    )
    def gradient(matrix):
        with tf.GradientTape() as tape:
            tape.watch(matrix)
            total = tf.reduce_sum(tf.linalg.lstsq(matrix, rhs))
        return tape.gradient(total, matrix)

    found = gradient(tf.eye(rows, 3)).numpy()
    expected = np.array([[-1] * 3] * 3 + [[1] * 3] * (rows - 3))
    assert np.allclose(found, expected), f"the gradient is {found}, and should be {expected}"


if __name__ == "__main__":
    check_gradient()
