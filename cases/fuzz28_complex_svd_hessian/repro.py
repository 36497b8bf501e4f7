"""The second derivative through the svd of a complex matrix is wrong.

The Svd op gives its singular values a complex type, and its gradient takes them as they are. So
when that gradient is differentiated, an imaginary part flows back to values that can only be real.
A function that is linear in the matrix then has a Hessian other than 0. Where the gradient of det
is built from an svd, the Hessian of a complex det is wrong at matrices of any kind.

Found by fuzzing, and not reported upstream.

Workaround: take the factors from eigh of the matrix times its adjoint.
"""

import numpy as np
import tensorflow as tf


def check_hessian(corner=1j, by_eigh=False):
    a, weights = tf.constant(np.array([[corner, 1], [0.5j, 3]])), np.array([[1, 2j], [3, 1 - 1j]])
    with tf.GradientTape() as outer:
        outer.watch(a)
        with tf.GradientTape() as tape:
            tape.watch(a)
            if by_eigh:
                _, v = tf.linalg.eigh(tf.matmul(a, a, adjoint_a=True))
                scaled = tf.matmul(a, v)
            else:
                s, u, v = tf.linalg.svd(a)
                scaled = u * tf.cast(s, a.dtype)
            total = tf.math.real(tf.reduce_sum(tf.matmul(scaled, v, adjoint_b=True) * weights))
        slope = tf.math.real(tf.reduce_sum(tape.gradient(total, a) * weights))
    found = abs(outer.gradient(slope, a).numpy()).max()
    assert found < 1e-8, f"the second derivative is as large as {found:.3f}, and should be 0"


if __name__ == "__main__":
    check_hessian()
