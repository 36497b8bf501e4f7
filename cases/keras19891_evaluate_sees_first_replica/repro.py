"""Under MirroredStrategy, evaluate reports the loss of the first replica's examples only.

A metric asks for its variables to be summed over the replicas, but Keras does not pass that on to
tf.Variable. Each replica keeps its own totals, and the first one's are read.

Workaround: evaluate on one device.
"""

import numpy as np
import tensorflow as tf


def mirrored(replicas):
    (cpu,) = tf.config.list_physical_devices("CPU")
    parts = [tf.config.LogicalDeviceConfiguration()] * replicas
    tf.config.set_logical_device_configuration(cpu, parts)
    return tf.distribute.MirroredStrategy([f"CPU:{number}" for number in range(replicas)])


def check_loss(replicas=2):
    with mirrored(replicas).scope():
        dense = tf.keras.layers.Dense(1, kernel_initializer="ones")
        model = tf.keras.Sequential([tf.keras.Input([1]), dense])
        model.compile("sgd", "mse")
    x = np.float32([[1], [2], [3], [4]])
    loss = model.evaluate(x, 0 * x, batch_size=4, verbose=0)
    assert np.isclose(loss, 7.5), f"the mean of 1, 4, 9 and 16 is reported as {loss:g}"


if __name__ == "__main__":
    check_loss()
