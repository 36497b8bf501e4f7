"""lbeta cannot be built on a batch whose last axis has an unknown length.

For input that might turn out empty, lbeta built a branch that squeezes the first axis. Shape
inference rejects that squeeze, although the branch would never run.

Workaround: write the definition with lgamma.
"""

import math

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def lbeta_by_definition(x):
    last = x.get_shape().ndims - 1
    return tf.reduce_sum(v1.lgamma(x), last) - v1.lgamma(tf.reduce_sum(x, last))


def check_lbeta(batch=(2, 3), length=2, by_definition=False):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [*batch, None])
        result = lbeta_by_definition(x) if by_definition else v1.lbeta(x)
        found = session.run(result, {x: np.full([*batch, length], 2.0)})
    assert found.shape == tuple(batch), f"the shape is {found.shape}"
    np.testing.assert_allclose(found, -math.lgamma(2 * length), rtol=1e-5)  # Gamma(2) is 1


if __name__ == "__main__":
    check_lbeta()
