"""The derivative of xdivy(x, y) in x is 0 at x = 0, where it should be 1 / y.

The gradient is masked wherever x is 0, although only 0 / 0 needs care. A numerator that starts at
zero therefore never moves.

Workaround: use tf.math.divide_no_nan, which differs only where y is 0 and x is not.
"""

import tensorflow as tf


def check_derivative(y=4.0, function="xdivy"):
    x = tf.Variable(0.0)
    with tf.GradientTape() as tape:
        quotient = getattr(tf.math, function)(x, y)
    found = float(tape.gradient(quotient, x))
    assert abs(found - 1 / y) < 1e-6, f"the derivative is {found:g}, not {1 / y:g}"


if __name__ == "__main__":
    check_derivative()
