"""keras.models.load_model raises ValueError for a SavedModel folder.

Keras 3 loads only .keras and .h5 files, so the format that Keras 2 wrote by default can no longer
be turned back into a model.

Workaround: for inference, use tf.saved_model.load or keras.layers.TFSMLayer. To go on training,
load the folder with Keras 2 and save it as a .keras or .h5 file.
"""

import os
import tempfile

import numpy as np
import tensorflow as tf

# Keras 2 loads only the folders that it wrote itself, and Keras 3 leaves them to TensorFlow.
save = tf.saved_model.save if hasattr(tf.keras, "ops") else tf.keras.models.save_model


def check_round_trip(width=2, loader="keras"):
    inputs = tf.keras.Input((width,))
    model = tf.keras.Model(inputs, tf.keras.layers.Dense(1)(inputs))
    row = tf.ones([1, width])
    with tempfile.TemporaryDirectory(dir=".") as made:
        folder = os.path.relpath(made)  # the error quotes it
        save(model, folder)
        if loader == "keras":
            found = tf.keras.models.load_model(folder)(row)
        else:
            loaded = tf.saved_model.load(folder)
            (found,) = loaded.signatures["serving_default"](row).values()
    np.testing.assert_allclose(found, model(row), atol=1e-6)


if __name__ == "__main__":
    check_round_trip()
