"""A convolution with groups is slower than a full one, because each eager call is traced for XLA.

Keras 3 runs a grouped convolution in a tf.function with jit_compile=True, and defines that function
anew inside every call.

Workaround: call the layer inside a tf.function of your own.
"""

import sys

import numpy as np
import tensorflow as tf


def count_new_graphs(function):
    """Each trace makes a graph, so this also sees those of the library's own functions."""
    called = []
    sys.setprofile(lambda frame, event, _: event == "call" and called.append(frame.f_code))
    try:
        function()
    finally:
        sys.setprofile(None)
    return called.count(tf.Graph.__init__.__code__)


def check_traces(groups=2, calls=3, in_function=False):
    layer = tf.keras.layers.Conv2D(8, 1, groups=groups, use_bias=False, kernel_initializer="ones")
    images = tf.ones([1, 2, 2, 8])
    layer.build(images.shape)
    convolve = tf.function(lambda x: layer(x), autograph=False) if in_function else layer
    np.testing.assert_array_equal(convolve(images).numpy(), np.full([1, 2, 2, 8], 8 / groups))
    traced = sum(count_new_graphs(lambda: convolve(images)) > 0 for _ in range(calls))
    assert traced < calls, f"each of {calls} later convolutions was traced again"


if __name__ == "__main__":
    check_traces()
