"""The gradient of a product of ragged tensors from tf.gather cannot be built.

The gradient passes through a Tile op, where it mixes int64 with int32 and raises a TypeError.
The traceback also speaks of a missing _XlaCompile attribute, which is beside the point.

Workaround: gather with the flat values of the indices, and compute on dense tensors.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_gradient(rows, dtype="float32", flat=False):
    table = np.array([[1, 2], [3, 4]], dtype)
    with tf.Graph().as_default(), v1.Session() as session:
        x = tf.constant(table)
        indices = tf.ragged.constant(rows)
        gathered = tf.gather(x, indices.values if flat else indices)
        (gradient,) = tf.gradients(tf.reduce_sum(gathered * gathered), x)
        found = session.run(tf.convert_to_tensor(gradient))
    uses = np.bincount(np.concatenate(rows), minlength=len(table))
    np.testing.assert_array_equal(found, 2 * table * uses[:, None])


if __name__ == "__main__":
    check_gradient([[0, 1], [1]])
