"""With oneDNN, sigmoid(a) * b is computed as sigmoid(a) * a if a and b come from one split.

That is the swish function, which the remapper fuses into one op. It applies the fusion although
the two operands are different outputs of their node.

Workaround: turn the remapper off, or set TF_ENABLE_ONEDNN_OPTS=0.
"""

import os

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1


def check_gate(rows=1, width=1, remap=True):
    gates, values = np.full([rows, width], 1.0), np.full([rows, width], 10.0)
    config = v1.ConfigProto()
    if not remap:
        rewrites = config.graph_options.rewrite_options
        rewrites.remapping = rewrites.OFF
    with tf.Graph().as_default(), v1.Session(config=config) as session:
        fed = v1.placeholder(tf.float32, [rows, 2 * width])
        a, b = tf.split(fed, 2, axis=1)
        found = session.run(tf.sigmoid(a) * b, {fed: np.hstack([gates, values])})
    expected = values / (1 + np.exp(-gates))
    assert np.allclose(found, expected), f"got {found[0, 0]:.4f} for {expected[0, 0]:.4f}"


if __name__ == "__main__":
    check_gate()
