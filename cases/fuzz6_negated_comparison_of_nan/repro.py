"""In a graph, logical_not(x > y) is False for a NaN, where it should be True.

The optimiser turns "not greater" into "less or equal", and a NaN is neither. So a guard such as
where(logical_not(x > 0), 0, x) stops a NaN eagerly, and lets it through in a graph.

Found by fuzzing, and not reported upstream.

Workaround: swap the branches of the `where`, in place of negating its condition.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_guard(values=(np.nan, 2.0), swap_branches=False):
    values = np.array(values, "float32")
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, values.shape)
        if swap_branches:
            guarded = tf.where(x > 0, x, tf.zeros_like(x))
        else:
            guarded = tf.where(tf.logical_not(x > 0), tf.zeros_like(x), x)
        found = session.run(guarded, {x: values})
    expected = np.where(values > 0, values, 0)
    assert np.array_equal(found, expected), f"got {found.tolist()} for {expected.tolist()}"


if __name__ == "__main__":
    check_guard()
