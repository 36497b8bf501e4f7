"""The second derivative of a float64 tanh inside a cond raises a bare AssertionError.

The gradient of the cond meets a tensor from a graph that it does not expect, and asserts that it
cannot. It takes nested tapes in a tf.function, and float64: float32 is fine.

Found by fuzzing, and not reported upstream. It is new in 2.22.

Workaround: write it as a quotient of exponentials.
"""

import numpy as np
import tensorflow as tf

FUNCTIONS = {
    "tanh": tf.tanh,
    "exponentials": lambda x: (tf.exp(2 * x) - 1) / (tf.exp(2 * x) + 1),
}


def check_second_derivative(at=1.0, written_with="tanh"):
    @tf.function(autograph=False)
    def second_derivative(x, taken):
        with tf.GradientTape() as outer:
            outer.watch(x)
            with tf.GradientTape() as inner:
                inner.watch(x)
                y = tf.cond(taken, lambda: FUNCTIONS[written_with](x), lambda: x)
            slope = inner.gradient(y, x)
        return outer.gradient(slope, x)

    found = second_derivative(tf.constant(at, tf.float64), tf.constant(True)).numpy()
    assert np.isclose(found, -2 * np.tanh(at) / np.cosh(at) ** 2), f"the derivative is {found}"


if __name__ == "__main__":
    check_second_derivative()
