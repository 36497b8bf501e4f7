"""The gradient of cumprod is wrong for complex numbers.

A complex gradient is the incoming one times the conjugate of the derivative. This one leaves out
the conjugate. The second derivative of a complex reduce_prod goes through it, and is wrong too.

Found by fuzzing, and not reported upstream. Issue 12514 is about the same slip in reduce_prod.

Workaround: take exp of the cumsum of log, if there are no zeros.
"""

import numpy as np
import tensorflow as tf


def check_gradient(first=1j, by_logs=False):
    x = tf.constant([first, 2 + 0j])
    with tf.GradientTape() as tape:
        tape.watch(x)
        products = tf.exp(tf.cumsum(tf.math.log(x))) if by_logs else tf.math.cumprod(x)
        total = tf.math.real(tf.reduce_sum(products))
    found, expected = tape.gradient(total, x).numpy(), np.conj([3, first])
    assert np.allclose(found, expected), f"the gradient is {found}, and should be {expected}"


if __name__ == "__main__":
    check_gradient()
