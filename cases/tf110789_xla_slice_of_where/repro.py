"""Under XLA, tf.slice of the result of tf.where has a wrong shape or corrupts the heap.

The number of rows is known only at run time, and the slice asks for fewer. What is seen varies from
one run to the next: a crash, a negative size, or a tensor of some other shape.

Workaround: slice with brackets, as in indices[:rows, :1].
"""

import numpy as np
import tensorflow as tf


def check_slice(rows=0, brackets=False):
    @tf.function(autograph=False, jit_compile=True)
    def first_matches(mask):
        indices = tf.where(mask)
        return indices[:rows, :1] if brackets else tf.slice(indices, [0, 0], [rows, 1])

    mask = np.array([[False, True, True], [True, False, True]])
    found = first_matches(tf.constant(mask))
    assert found.shape == (rows, 1), f"the slice has the shape {found.shape}"
    np.testing.assert_array_equal(found, np.argwhere(mask)[:rows, :1])


if __name__ == "__main__":
    check_slice()
