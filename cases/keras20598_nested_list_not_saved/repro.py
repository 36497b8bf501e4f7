"""The weights of layers that a custom layer keeps in a list of lists are not saved.

The code for .keras and .weights.h5 files looks into a container for layers, but not for further
containers. Such layers are trainable, and after loading they silently have their initial weights.

Workaround: keep the layers in a flat list.
"""

import os
import tempfile

import tensorflow as tf


class Block(tf.keras.layers.Layer):
    def __init__(self, depth):
        super().__init__()
        self.depth = depth
        nest = tf.keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")
        for _ in range(depth):
            nest = [nest]
        self.nest = nest

    def call(self, x):
        layer = self.nest
        for _ in range(self.depth):
            layer = layer[0]
        return layer(x)


def new_model(depth):
    inputs = tf.keras.Input((1,))
    return tf.keras.Model(inputs, Block(depth)(inputs))


def check_restored(depth=2):
    saved, loaded = new_model(depth), new_model(depth)
    (kernel,) = saved.trainable_weights
    kernel.assign([[7.0]])
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "model.weights.h5")
        saved.save_weights(path)
        loaded.load_weights(path)
    weight = loaded.get_weights()[0].item()
    assert weight == 7, f"a weight of 7 was loaded as {weight:g}"


if __name__ == "__main__":
    check_restored()
