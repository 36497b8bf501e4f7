"""Normalization cannot be built with a given mean and variance unless its axes are the last ones.

It broadcasts the statistics to the rank of the input, which aligns them with the last axes. It
used to reshape them. Images with their channels first are one such input.

Workaround: transpose the input so that the axes with statistics come last.
"""

import numpy as np
import tensorflow as tf


def check_normalised(shape=(5, 2, 3, 4), axes=(1, 3)):
    x = np.random.RandomState(0).normal(size=shape).astype("float32")
    others = tuple(axis for axis in range(x.ndim) if axis not in axes)
    layer = tf.keras.layers.Normalization(axis=axes, mean=x.mean(others), variance=x.var(others))
    expected = (x - x.mean(others, keepdims=True)) / x.std(others, keepdims=True)
    np.testing.assert_allclose(layer(tf.constant(x)), expected, atol=1e-5)


if __name__ == "__main__":
    check_normalised()
