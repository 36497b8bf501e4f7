"""reduce_logsumexp gives NaN if every element is -inf.

It subtracts the maximum to avoid overflow, and -inf minus -inf is NaN.

Workaround: do the shift yourself, by a maximum that is kept finite.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def logsumexp_with_finite_shift(x):
    shift = tf.maximum(tf.reduce_max(x), x.dtype.min)
    return shift + v1.log(tf.reduce_sum(tf.exp(x - shift)))


def check_logsumexp(values, dtype="float32", finite_shift=False):
    logsumexp = logsumexp_with_finite_shift if finite_shift else tf.reduce_logsumexp
    with tf.Graph().as_default(), v1.Session() as session:
        found = session.run(logsumexp(tf.constant(values, dtype)))
    expected = np.logaddexp.reduce(values)
    assert np.isclose(found, expected), f"the result is {found}, not {expected}"


if __name__ == "__main__":
    check_logsumexp([-np.inf, -np.inf])
