"""Under XLA, the svd of a float64 matrix may be right to only about seven digits.

The product of the factors is that far from some matrices, and within rounding of others. Without
XLA it is within rounding of all of them.

Found by fuzzing, and not reported upstream.

Workaround: take the svd outside the compiled function.
"""

import numpy as np
import tensorflow as tf


def check_factors(size=4, compiled=True):
    @tf.function(autograph=False, jit_compile=compiled)
    def product_of_factors(a):
        s, u, v = tf.linalg.svd(a)
        return tf.matmul(u * s, v, transpose_b=True)

    matrices = np.random.RandomState(0).uniform(-1, 1, [30, size, size])
    error = max(abs(product_of_factors(each).numpy() - each).max() for each in matrices)
    assert error < 1e-12, f"the factors are off by {error:.1e}"


if __name__ == "__main__":
    check_factors()
