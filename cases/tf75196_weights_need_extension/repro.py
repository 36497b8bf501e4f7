"""ModelCheckpoint and save_weights raise ValueError unless the path ends in .weights.h5.

Keras 2 chose the format by the name, and wrote a TensorFlow checkpoint for one such as cp.ckpt.
Keras 3 has one format for weights, and insists on its extension.

Workaround: end the name in .weights.h5. tf.train.latest_checkpoint does not find such files.
"""

import os
import tempfile

import numpy as np
import tensorflow as tf


def check_weights_return(name="cp.ckpt", by_callback=True):
    inputs = tf.keras.Input((1,))
    model = tf.keras.Model(inputs, tf.keras.layers.Dense(1, use_bias=False)(inputs))
    model.set_weights([np.float32([[3]])])
    with tempfile.TemporaryDirectory(dir=".") as folder:
        path = os.path.relpath(os.path.join(folder, name))  # the error quotes it
        if by_callback:
            callback = tf.keras.callbacks.ModelCheckpoint(path, save_weights_only=True)
            callback.set_model(model)
            callback.on_epoch_end(0, {})
        else:
            model.save_weights(path)
        model.set_weights([np.float32([[0]])])
        model.load_weights(path)
    np.testing.assert_array_equal(model.get_weights(), [[[3]]])


if __name__ == "__main__":
    check_weights_return()
