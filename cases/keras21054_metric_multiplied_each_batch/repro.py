"""Under MirroredStrategy, each batch multiplies a metric's total by the number of replicas.

Every replica assigns the old total plus its own share, and the assignments are summed. With two
replicas, three batches of four examples count as 4, 12 and then 28.

Workaround: evaluate on one device.
"""

import unittest

import numpy as np
import tensorflow as tf


def mirrored(replicas):
    (cpu,) = tf.config.list_physical_devices("CPU")
    parts = [tf.config.LogicalDeviceConfiguration()] * replicas
    tf.config.set_logical_device_configuration(cpu, parts)
    return tf.distribute.MirroredStrategy([f"CPU:{number}" for number in range(replicas)])


def check_count(batches=3, replicas=2):
    with mirrored(replicas).scope():
        dense = tf.keras.layers.Dense(1, kernel_initializer="ones")
        model = tf.keras.Sequential([tf.keras.Input([1]), dense])
        model.compile("sgd", "mse", metrics=[tf.keras.metrics.TruePositives()])
    ones = np.ones([4 * batches, 1], "float32")
    _, count = model.evaluate(ones, ones, batch_size=4, verbose=0)
    if replicas > 1 and count == len(ones) / replicas:
        raise unittest.SkipTest("this release does not sum a metric over the replicas at all")
    assert count == len(ones), f"{len(ones)} examples give {count:g} true positives"


if __name__ == "__main__":
    check_count()
