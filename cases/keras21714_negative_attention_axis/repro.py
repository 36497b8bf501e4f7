"""MultiHeadAttention attends over the wrong axis if attention_axes is negative.

The axis is counted from the end of the projected tensor, which has one more axis for the heads.
So -2 names the heads instead of the steps, and no step sees another. From 2.19 an input of rank 3
takes another path, which is right.

Workaround: count attention_axes from the front.
"""

import numpy as np
import tensorflow as tf


def check_attends_over_steps(shape=(2, 3, 5, 4), negative=True):
    x = tf.constant(np.random.RandomState(0).normal(size=shape), tf.float32)
    axis = -2 if negative else len(shape) - 2
    layer = tf.keras.layers.MultiHeadAttention(2, 4, attention_axes=(axis,))
    found = layer(x, x).numpy()

    sequences = tf.reshape(x, [-1, *shape[-2:]])
    plain = tf.keras.layers.MultiHeadAttention(2, 4)
    plain(sequences, sequences)
    plain.set_weights(layer.get_weights())
    error = np.abs(found - plain(sequences, sequences).numpy().reshape(shape)).max()
    assert error < 1e-4, f"it differs from attention over the steps by {error:.2f}"


if __name__ == "__main__":
    check_attends_over_steps()
