"""The third derivative through a while_loop in a tf.function is wrong.

One persistent tape takes all three derivatives of x ** 4, which the loop builds from matrix
products. At 2 it gives 8 for 48. Upstream saw a TypeError about None; this input fails silently.

Workaround: unroll the loop in Python.
"""

import functools

import tensorflow as tf

tf.compat.v1.enable_eager_execution()


def power(x, exponent, unrolled):
    if unrolled:
        return functools.reduce(tf.matmul, [x] * exponent)
    return tf.while_loop(lambda n, y: n < exponent, lambda n, y: (n + 1, tf.matmul(y, x)), (1, x))[
        1
    ]


def third_derivative(at=2.0, exponent=4, unrolled=False):
    @tf.function(autograph=False)
    def differentiate(x):
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(x)
            first = tape.gradient(power(x, exponent, unrolled), x)
            second = tape.gradient(first, x)
        return tape.gradient(second, x)

    return differentiate(tf.constant([[at]])).numpy().item()


if __name__ == "__main__":
    found = third_derivative()
    assert found == 48, f"the third derivative is {found}"
