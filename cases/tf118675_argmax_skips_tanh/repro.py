"""In a graph, argmax(tanh(x)) picks the largest x instead of the first of the largest tanh(x).

The optimiser removes the tanh because it is monotonic. In float32 it is not strictly so: both
tanh(15) and tanh(30) are 1, and the first of them should win.

Workaround: put tf.minimum(..., 1) after the tanh. It changes no value, and hides the pattern.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_argmax(rows=1, clip=False):
    values = np.array([[15, 30, 1]] * rows, "float32")
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, values.shape)
        squashed = tf.minimum(tf.tanh(x), 1) if clip else tf.tanh(x)
        index = tf.identity(tf.argmax(squashed, 1))  # a node that is fetched is never rewritten
        found = session.run(index, {x: values})
    expected = np.tanh(values).argmax(axis=1)
    assert np.array_equal(found, expected), f"got {found} for {expected}"


if __name__ == "__main__":
    check_argmax()
