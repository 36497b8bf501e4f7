"""A Normalization layer does not normalize after its weights are loaded from an .h5 file.

The layer computes with copies of its mean and variance, which finalize_state refreshes. The loader
of the older format sets the weights without calling it, so the copies stay at 0 and 1. In 2.6
and 2.7 the same is seen after load_model, but not after load_weights.

Workaround: call finalize_state() on the layer after loading.
"""

import os
import tempfile

import numpy as np
import tensorflow as tf


def new_model():
    inputs = tf.keras.Input((1,))
    return tf.keras.Model(inputs, tf.keras.layers.Normalization()(inputs))


def check_output(whole_model=False, finalize=False):
    saved = new_model()
    saved.layers[-1].adapt(np.float32([[8], [12]]))
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "model.h5")
        saved.save(path)
        if whole_model:
            loaded = tf.keras.models.load_model(path, compile=False)
        else:
            loaded = new_model()
            loaded.load_weights(path)
    if finalize:
        loaded.layers[-1].finalize_state()
    output = loaded(tf.constant([[12.0]])).numpy().item()
    assert abs(output - 1) < 1e-5, f"12 is normalized to {output:g}, not 1"


if __name__ == "__main__":
    check_output()
