"""Loading a .keras file reads it over and over, the more often the more layers it has.

h5py is handed the weights while they are still a member of the zip archive, and each backward seek
in a member reads it again from its start. The bytes that are read are counted here.

Workaround: build the model in code, and use save_weights and load_weights with a .weights.h5 file.
"""

import os
import tempfile

import tensorflow as tf


def bytes_read():
    with open("/proc/self/io") as counters:
        return next(int(line.split()[1]) for line in counters if line.startswith("rchar"))


def check_reads(layers=10, weights_only=False):
    x = inputs = tf.keras.Input(shape=(256,))
    for _ in range(layers):
        x = tf.keras.layers.Dense(256, kernel_initializer="ones")(x)
    model = tf.keras.Model(inputs, x)
    if weights_only:
        name, save, load = "model.weights.h5", model.save_weights, model.load_weights
    else:
        name, save, load = "model.keras", model.save, tf.keras.models.load_model
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, name)
        save(path)
        before = bytes_read()
        load(path)
        times = (bytes_read() - before) / os.path.getsize(path)
    assert times < 4, f"the file was read {times:.0f} times over"


if __name__ == "__main__":
    check_reads()
