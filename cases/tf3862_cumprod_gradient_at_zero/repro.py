"""The gradient of cumprod is wrong wherever its input is zero.

The gradient divides the running products by the input. At a zero that gave NaN at first, and
later, with a division that maps 0/0 to 0, a plausible but false 0.

Workaround: multiply the elements one by one.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def unrolled_cumprod(x):
    products = []
    for element in tf.unstack(x):
        products.append(products[-1] * element if products else element)
    return tf.stack(products)


def check_gradient(values, dtype="float32", unrolled=False):
    with tf.Graph().as_default(), v1.Session() as session:
        x = tf.constant(values, dtype)
        products = unrolled_cumprod(x) if unrolled else v1.cumprod(x)
        found = session.run(tf.gradients(tf.reduce_sum(products), x)[0]).tolist()
    # Each product that holds x[i] contributes its other factors.
    expected = [
        np.cumprod([*values[:i], 1, *values[i + 1 :]])[i:].sum() for i in range(len(values))
    ]
    assert np.allclose(found, expected), f"the gradient is {found}, not {np.array(expected)}"


if __name__ == "__main__":
    check_gradient([3, 0, 5])
