"""The float16 mean of 70,000 values is 0, although both their sum and their mean fit in float16.

The sum is divided by the count in float16, whose largest value is 65,504. The count is infinite.

Workaround: take the mean in float32, and cast it back.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_mean(count=70000, ones=700, accumulate_in="float16"):
    with tf.Graph().as_default(), v1.Session() as session:
        values = v1.placeholder(tf.float16, [count])
        mean = tf.cast(tf.reduce_mean(tf.cast(values, accumulate_in)), tf.float16)
        found = float(session.run(mean, {values: np.arange(count) < ones}))
    assert np.isclose(found, ones / count, rtol=0.01), f"got {found} for {ones / count}"


if __name__ == "__main__":
    check_mean()
