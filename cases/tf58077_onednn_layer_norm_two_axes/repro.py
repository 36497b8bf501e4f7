"""With oneDNN, predict raises an error for a LayerNormalization over two axes.

The layer's ops are fused into a oneDNN kernel that takes only a scale of rank 1. From 2.9 on oneDNN
is on by default on some CPUs, so there a model that used to work fails after the upgrade.

Workaround: turn the remapper off, or set TF_ENABLE_ONEDNN_OPTS=0.
"""

import os

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"

import numpy as np
import tensorflow as tf


def check_normalized(shape=(3, 24), remap=True):
    if not remap:
        tf.config.optimizer.set_experimental_options({"remapping": False})
    inputs = tf.keras.Input(shape)
    normalized = tf.keras.layers.LayerNormalization(axis=[-2, -1])(inputs)
    model = tf.keras.Model(inputs, tf.keras.layers.ReLU()(normalized))
    x = np.arange(np.prod(shape), dtype="float32").reshape(1, *shape)
    expected = np.maximum((x - x.mean()) / x.std(), 0)
    np.testing.assert_allclose(model.predict(x, verbose=0), expected, atol=1e-3)


if __name__ == "__main__":
    check_normalized()
