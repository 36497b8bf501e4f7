"""The sigmoid of equal float32 values differs from one position to another.

The difference is one unit in the last place and is the same in every run. That fits a kernel which
rounds whole vectors one way and the leftover elements another, so it may vary with the CPU.

Workaround: compute in float64 and cast back, or compare with a tolerance.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def sigmoid_of_copies(value=0.2, count=11, working_dtype="float32"):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [count])
        y = tf.cast(tf.sigmoid(tf.cast(x, working_dtype)), tf.float32)
        return session.run(y, {x: np.full(count, value, "float32")})


if __name__ == "__main__":
    distinct = set(sigmoid_of_copies().tolist())
    assert len(distinct) == 1, f"equal inputs give {distinct}"
