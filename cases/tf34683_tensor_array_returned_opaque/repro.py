"""A TensorArray that a tf.function returns reaches the caller as an opaque tensor.

Only the array's variant tensor leaves the function. No TensorArray is built around it again, so it
has no read or stack.

Workaround: return the stacked array, and unstack it outside.
"""

import numpy as np
import tensorflow as tf

tf.compat.v1.enable_eager_execution()


def filled(values):
    array = tf.TensorArray(values.dtype, size=len(values))
    for index, value in enumerate(values):
        array = array.write(index, value)
    return array


def returned_contents(values, restack=False):
    if restack:
        stacked = tf.function(lambda: filled(values).stack(), autograph=False)()
        array = tf.TensorArray(values.dtype, size=len(values)).unstack(stacked)
    else:
        array = tf.function(lambda: filled(values), autograph=False)()
    assert isinstance(array, tf.TensorArray), f"got {type(array).__name__} of {array.dtype.name}"
    return array.stack().numpy()


if __name__ == "__main__":
    assert returned_contents(np.float32([4, 5])).tolist() == [4, 5]
