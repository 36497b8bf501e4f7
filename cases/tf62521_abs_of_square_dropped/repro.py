"""Under XLA, abs(t * t) is negative for an integer whose square overflows.

The compiler takes a square to be non-negative and removes the abs. In int8, 12 * 12 is -112.

Workaround: widen the square before taking its absolute value.
"""

import inspect

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def compiled(function):
    renamed = "jit_compile" in inspect.signature(tf.function).parameters
    option = "jit_compile" if renamed else "experimental_compile"
    return tf.function(function, autograph=False, **{option: True})


def check_abs_of_square(values=(12, 3), dtype="int8", widen=False):
    v1.enable_eager_execution()

    @compiled
    def abs_of_square(t):
        return tf.abs(tf.cast(t * t, tf.int64) if widen else t * t)

    t = np.array(values, dtype)
    found = abs_of_square(tf.constant(t)).numpy()
    assert np.array_equal(found, np.abs(t * t)), f"the absolute values are {found.tolist()}"


if __name__ == "__main__":
    check_abs_of_square()
