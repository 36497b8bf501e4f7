"""Under XLA, tf.random.shuffle of a float32 vector does not compile.

The compiler rejects a comparison of its own making with "Expected comparison type SIGNED". A
matrix, or a vector of int32, is shuffled without trouble.

Workaround: add an axis, shuffle, and take the axis away again.
"""

import numpy as np
import tensorflow as tf


def check_shuffle(dtype="float32", as_matrix=False):
    @tf.function(autograph=False, jit_compile=True)
    def shuffle(x):
        return tf.random.shuffle(x[:, None])[:, 0] if as_matrix else tf.random.shuffle(x)

    values = np.arange(4, dtype=dtype)
    np.testing.assert_array_equal(np.sort(shuffle(tf.constant(values))), values)


if __name__ == "__main__":
    check_shuffle()
