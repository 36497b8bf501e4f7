"""In a graph, (1 - p) + 1e-9 is exactly 0 at p = 1, so the epsilon no longer guards a logarithm.

Constant folding regroups the sum as (1 + 1e-9) - p, and float32 rounds the bracket to 1.

Workaround: guard with tf.maximum(1 - p, 1e-9), which cannot be regrouped.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_guard(shape=(), dtype="float32", epsilon=1e-9, use_maximum=False):
    with tf.Graph().as_default(), v1.Session() as session:
        p = v1.placeholder(dtype, shape)
        guarded = tf.maximum(1.0 - p, epsilon) if use_maximum else (1.0 - p) + epsilon
        found = session.run(guarded, {p: np.ones(shape)})
    assert np.allclose(found, epsilon, atol=0), f"{epsilon} became {np.min(found)}"


if __name__ == "__main__":
    check_guard()
