"""A layer that a model shares with a model nested in it is two layers after saving and loading.

From an .h5 file both copies get the weights, so the model loads without a word, but training no
longer ties them. From the newer .keras format the load fails, as one layer finds no weights.

Workaround: build the model in code, and load only its weights.
"""

import os
import tempfile

import tensorflow as tf


def new_model():
    shared = tf.keras.layers.Dense(1, use_bias=False)
    inner, outer = tf.keras.Input((1,)), tf.keras.Input((1,))
    nested = tf.keras.Model(inner, shared(inner))
    return tf.keras.Model(outer, shared(nested(outer)))


def check_sharing(file="model.h5", weights_only=False):
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, file)
        new_model().save(path)
        if weights_only:
            loaded = new_model()
            loaded.load_weights(path)
        else:
            loaded = tf.keras.models.load_model(path, compile=False)
    kernels = len({id(weight) for weight in loaded.weights})
    assert kernels == 1, f"the loaded model has {kernels} kernels"


if __name__ == "__main__":
    check_sharing()
