"""2.5 // -inf is -0.0, where Python and NumPy give -1.0.

TensorFlow's answer is the floor of the rounded quotient, -0.0. Python treats the quotient as a
little below zero, and so rounds down to -1. Python's operator is the only authority used here.

Workaround: select -1 where the divisor is infinite and the signs differ.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_floordiv(dividend=2.5, divisor=-np.inf, dtype="float32", correct=False):
    with tf.Graph().as_default(), v1.Session() as session:
        x, y = v1.placeholder(dtype, [1]), v1.placeholder(dtype, [1])
        quotient = x // y
        if correct:
            quotient = tf.where(v1.is_inf(y) & (x * y < 0), -tf.ones_like(x), quotient)
        (found,) = session.run(quotient, {x: [dividend], y: [divisor]})
    assert found == dividend // divisor, f"got {found} for {dividend // divisor}"


if __name__ == "__main__":
    check_floordiv()
