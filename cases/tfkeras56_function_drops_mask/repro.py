"""MultiHeadAttention attends to padding if the call of the layer around it is a tf.function.

Keras attaches a mask to the Python object of a tensor. The function is traced with new tensors,
which have none, and the attention runs unmasked.

Workaround: leave call undecorated, and wrap the whole model in the tf.function instead.
"""

import numpy as np
import tensorflow as tf


class SelfAttention(tf.keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.supports_masking = True
        self.attention = tf.keras.layers.MultiHeadAttention(1, 4)

    def call(self, x):
        return self.attention(x, x)


class DecoratedSelfAttention(SelfAttention):
    @tf.function(autograph=False)
    def call(self, x):
        return self.attention(x, x)


def check_padding_is_ignored(padding=2, decorated=True):
    steps = tf.constant(np.random.RandomState(0).normal(size=(1, 2, 4)), tf.float32)
    layer = DecoratedSelfAttention() if decorated else SelfAttention()
    expected = layer.attention(steps, steps)

    def model(padded):
        return layer(tf.keras.layers.Masking()(padded))

    run = model if decorated else tf.function(model, autograph=False)
    found = run(tf.pad(steps, [[0, 0], [0, padding], [0, 0]]))[:, :2]
    error = np.abs(found - expected).max()
    assert error < 1e-5, f"the padding changes the other steps by {error:.3f}"


if __name__ == "__main__":
    check_padding_is_ignored()
