"""The gradient of a complex squared_difference is wrong if the result meets a complex factor.

The op gives conj(x - y) * (x - y), which is real, so only the real part of the incoming gradient
may count. The gradient is the one for real numbers, and passes the imaginary part on too.

Found by fuzzing, and not reported upstream.

Workaround: multiply the difference by its conjugate.
"""

import numpy as np
import tensorflow as tf


def check_gradient(factor=1j, by_product=False):
    x, y = tf.constant(3 + 1j), tf.constant(1 + 0j)
    with tf.GradientTape() as tape:
        tape.watch(x)
        square = tf.math.conj(x - y) * (x - y) if by_product else tf.math.squared_difference(x, y)
        total = tf.math.real(square * factor)
    found, expected = tape.gradient(total, x).numpy(), 2 * (2 + 1j) * factor.real
    assert np.allclose(found, expected), f"the gradient is {found}, and should be {expected}"


if __name__ == "__main__":
    check_gradient()
