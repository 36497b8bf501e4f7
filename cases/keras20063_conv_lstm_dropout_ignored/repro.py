"""ConvLSTM2D accepts dropout and recurrent_dropout, and applies neither.

The lines of its cell that would apply the masks are commented out.

Workaround: put a Dropout layer in front. There is none for recurrent_dropout.
"""

import numpy as np
import tensorflow as tf


def check_training_drops(dropout=0.5, recurrent_dropout=0.0, in_front=0.0):
    frames = tf.ones([1, 2, 4, 4, 2])
    plain = tf.keras.layers.ConvLSTM2D(2, 2)
    without_dropout = plain(frames)

    layer = tf.keras.layers.ConvLSTM2D(2, 2, dropout=dropout, recurrent_dropout=recurrent_dropout)
    layer.build(frames.shape)
    layer.set_weights(plain.get_weights())
    found = layer(tf.keras.layers.Dropout(in_front)(frames, training=True), training=True)
    assert not np.allclose(found, without_dropout), "training gives the output of no dropout"


if __name__ == "__main__":
    check_training_drops()
