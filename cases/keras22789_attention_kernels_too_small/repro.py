"""The projections of MultiHeadAttention start with far smaller weights than Glorot's rule gives.

The initializer takes every kernel of rank 3 for a convolution's. For one of shape
[width, heads, key_dim] it counts width * heads inputs and width * key_dim outputs, though the
projection has width inputs and heads * key_dim outputs.

Workaround: pass a kernel_initializer with a fixed spread, such as RandomNormal.
"""

import math

import tensorflow as tf


def check_spread(width=64, heads=4, key_dim=16, fixed=False):
    glorot = math.sqrt(2 / (width + heads * key_dim))
    initializer = tf.keras.initializers.RandomNormal(stddev=glorot) if fixed else "glorot_uniform"
    layer = tf.keras.layers.MultiHeadAttention(heads, key_dim, kernel_initializer=initializer)
    x = tf.zeros([1, 2, width])
    layer(x, x)
    kernel = next(each for each in layer.get_weights() if each.shape == (width, heads, key_dim))
    ratio = kernel.std() / glorot
    assert 0.9 < ratio < 1.1, f"the weights have {ratio:.2f} of Glorot's spread"


if __name__ == "__main__":
    check_spread()
