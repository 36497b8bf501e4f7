"""The third derivative of pow(x, 2) at 0 is NaN.

The rule n * x ** (n - 1) is applied even when n has come down to 0, which multiplies 0 by infinity.

Workaround: write a whole power as a product.
"""

import functools
import operator

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def derivative(points, exponent=2, order=3, as_product=False):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [len(points)])
        y = (
            functools.reduce(operator.mul, [x] * exponent)
            if as_product
            else tf.pow(x, float(exponent))
        )
        for _ in range(order):
            (y,) = tf.gradients(y, x)
            if y is None:  # the last derivative was a constant
                y = tf.zeros_like(x)
        return session.run(y, {x: points})


if __name__ == "__main__":
    np.testing.assert_array_equal(derivative([0, 1.5]), [0, 0])
