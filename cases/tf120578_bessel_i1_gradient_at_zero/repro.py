"""The derivative of bessel_i1 at 0 is 1, where it should be 0.5.

The general formula divides by x, so the gradient has a constant for x = 0, and that is wrong.

Workaround: compute bessel_i1e(x) * exp(abs(x)), whose gradient is right at 0.
"""

import tensorflow as tf


def check_derivative(dtype="float32", by_scaled=False):
    x = tf.Variable(0, dtype=dtype)
    with tf.GradientTape() as tape:
        y = tf.math.bessel_i1e(x) * tf.exp(tf.abs(x)) if by_scaled else tf.math.bessel_i1(x)
    found = float(tape.gradient(y, x))
    assert abs(found - 0.5) < 1e-6, f"the derivative is {found:g}, not 0.5"


if __name__ == "__main__":
    check_derivative()
