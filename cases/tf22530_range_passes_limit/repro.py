"""A float32 tf.range can end beyond its limit.

The step 379/94 rounds down, which makes room for a 95th element. The kernel reached each element
by adding the step to the one before, and the rounding errors carry the last past 379.

Workaround: multiply a range of integers by the step.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_range(limit=379.0, parts=94, fed=False, from_integers=False):
    step = limit / parts
    with tf.Graph().as_default(), v1.Session() as session:
        delta = v1.placeholder(tf.float32, []) if fed else tf.constant(step)
        if from_integers:
            values = tf.cast(tf.range(parts), tf.float32) * delta
        else:
            values = tf.range(0.0, limit, delta)
        found = session.run(values, {delta: step} if fed else {})
    assert found[-1] < limit, f"the last of {len(found)} is {found[-1]:.5f}, not below {limit}"
    np.testing.assert_allclose(found[:parts], np.arange(parts) * step, rtol=1e-5)


if __name__ == "__main__":
    check_range()
