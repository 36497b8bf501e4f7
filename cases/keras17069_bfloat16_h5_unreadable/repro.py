"""A model with bfloat16 weights is saved to an .h5 file that cannot be loaded.

HDF5 has no such type, so the weights are stored as opaque pairs of bytes, and the loader does not
turn them back into numbers.

Workaround: keep the weights in float32, as the policy mixed_bfloat16 does.
"""

import os
import tempfile

import tensorflow as tf


def check_round_trip(dtype="bfloat16"):
    inputs = tf.keras.Input((1, 1, 1), dtype=dtype)
    layer = tf.keras.layers.Conv2D(1, 1, kernel_initializer="zeros", dtype=dtype)
    model = tf.keras.Model(inputs, layer(inputs))
    layer.kernel.assign(tf.cast([[[[1.5]]]], dtype))
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "model.h5")
        model.save(path)
        loaded = tf.keras.models.load_model(path, compile=False)
    weight = tf.cast(loaded.layers[-1].kernel, tf.float32).numpy().item()
    assert weight == 1.5, f"a weight of 1.5 was loaded as {weight}"


if __name__ == "__main__":
    check_round_trip()
