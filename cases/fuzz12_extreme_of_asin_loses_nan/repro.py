"""In a graph, reduce_min(asin(x)) is a number though asin gave a NaN.

The optimiser takes the minimum first and applies asin to that alone, since asin is increasing. But
asin is so only from -1 to 1, and an element beyond that range no longer reaches it.

Found by fuzzing, and not reported upstream.

Workaround: look for NaN in the result of asin, and select it.
"""

import unittest

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_minimum(values=(2.0, 1.0), select_nan=False):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [len(values)])
        angles = tf.asin(x)
        least = tf.identity(tf.reduce_min(angles))
        if select_nan:
            least = tf.where(tf.reduce_any(v1.is_nan(angles)), np.nan, least)
        plain = session.run(
            tf.reduce_min(x), {x: [np.nan if each > 1 else each for each in values]}
        )
        if not (select_nan or np.isnan(plain)):
            raise unittest.SkipTest("this release's reduce_min skips NaN in any case")
        found = session.run(least, {x: values})
    assert np.isnan(found), f"the minimum is given as {found}"


if __name__ == "__main__":
    check_minimum()
