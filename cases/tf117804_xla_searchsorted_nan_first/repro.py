"""Under XLA, searchsorted with side="right" puts a NaN first instead of last.

NumPy and the ordinary kernel both put it after every number, so compiling moves a NaN from the last
bucket to the first.

Workaround: replace each NaN with infinity before the search.
"""

import numpy as np
import tensorflow as tf


def check_position(length=3, replace_nan=False):
    @tf.function(autograph=False, jit_compile=True)
    def search(edges, values):
        if replace_nan:
            values = tf.where(tf.math.is_nan(values), np.inf, values)
        return tf.searchsorted(edges, values, side="right")

    edges, values = np.arange(length, dtype="float32"), np.float32([np.nan, 1])
    found = search(tf.constant(edges), tf.constant(values)).numpy().tolist()
    expected = np.searchsorted(edges, values, side="right").tolist()
    assert found == expected, f"the positions are {found}"


if __name__ == "__main__":
    check_position()
