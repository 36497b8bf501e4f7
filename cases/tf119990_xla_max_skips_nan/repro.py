"""Under XLA, reduce_max of an array that holds a NaN is an ordinary number.

NumPy's maximum propagates a NaN. The compiled reduction loses it, which hides the fault that
produced it.

Workaround: look for NaN outside the compiled function, and select it. On 1.15 even is_nan misses
it inside.
"""

import inspect

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def compiled(function):
    renamed = "jit_compile" in inspect.signature(tf.function).parameters
    option = "jit_compile" if renamed else "experimental_compile"
    return tf.function(function, autograph=False, **{option: True})


def check_maximum(dtype="float32", select_nan=False):
    v1.enable_eager_execution()

    values = tf.constant([1, np.nan, 8, 2, -1], dtype)
    found = compiled(lambda x: tf.reduce_max(x))(values)
    if select_nan:
        found = tf.where(tf.reduce_any(v1.is_nan(values)), tf.constant(np.nan, dtype), found)
    assert np.isnan(found), f"the maximum is given as {found.numpy()}"


if __name__ == "__main__":
    check_maximum()
