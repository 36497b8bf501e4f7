"""The gradient of sqrtm is wrong for a complex matrix.

It solves a Sylvester equation in the root and its transpose, and conjugates neither. So the square
of the root, which is the matrix itself, does not have the gradient of the identity function.

Found by fuzzing, and not reported upstream.

Workaround: compute the root by an iteration of inverses, which is differentiated correctly.
"""

import numpy as np
import tensorflow as tf


def iterated_root(a):
    root, inverse = a, tf.eye(2, dtype=a.dtype)
    for _ in range(10):
        root, inverse = (root + tf.linalg.inv(inverse)) / 2, (inverse + tf.linalg.inv(root)) / 2
    return root


def check_gradient(corner=2j, iterate=False):
    a = tf.constant(np.array([[corner, 1], [0, 3]]))
    with tf.GradientTape() as tape:
        tape.watch(a)
        root = iterated_root(a) if iterate else tf.linalg.sqrtm(a)
        total = tf.math.real(tf.reduce_sum(tf.matmul(root, root)))
    found = tape.gradient(total, a).numpy().ravel()
    assert np.allclose(found, 1), f"the gradient is {found}, and should be all ones"


if __name__ == "__main__":
    check_gradient()
