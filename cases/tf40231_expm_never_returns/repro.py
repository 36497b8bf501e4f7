"""tf.linalg.expm never returns for a finite matrix whose norm overflows.

It scales the matrix down and then squares the result in a loop. The number of squarings comes from
the largest column sum, and here that is infinite.

Workaround: check that the column sums are finite before the call.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def expm_of_filled(value, dtype="float32"):
    """The exponential of a 2x2 matrix of one value, or None if TensorFlow refuses it."""
    with tf.Graph().as_default(), v1.Session() as session:
        matrix = v1.placeholder(dtype, [2, 2])
        try:
            return session.run(tf.linalg.expm(matrix), {matrix: np.full([2, 2], value, dtype)})
        except tf.errors.InvalidArgumentError:
            return None


if __name__ == "__main__":
    print(expm_of_filled(3e38))
