"""A one-hot IntegerLookup declares an output without the axis of the sequence.

Whatever the input, it declares [batch, tokens], though it returns [batch, steps, tokens]. The
layers after it are built for the wrong shape.

Workaround: look up the indices, and encode them with CategoryEncoding.
"""

import tensorflow as tf


def check_declared_shape(steps=3, separately=False):
    layers = tf.keras.layers
    lookup = layers.IntegerLookup(vocabulary=[7, 9], output_mode="int" if separately else "one_hot")
    encode = layers.CategoryEncoding(3, "one_hot") if separately else layers.Identity(dtype="int64")
    declared = encode(lookup(tf.keras.Input([steps], dtype="int64"))).shape[1:]
    real = tuple(encode(lookup(tf.ones([2, steps], tf.int64))).shape[1:])
    assert declared == real, f"it declares {declared} for each example, and returns {real}"


if __name__ == "__main__":
    check_declared_shape()
