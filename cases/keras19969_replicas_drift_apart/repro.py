"""Under MirroredStrategy, each replica trains its own copy of the weights, and they drift apart.

The optimizer does not sum the gradients. In Keras 3.0 it has no such step, and in 3.4 it takes the
step outside the replicas' context, where it does nothing. The model that is saved is the first
replica's, which has seen only its share of each batch.

Workaround: train on one device.
"""

import numpy as np
import tensorflow as tf


def mirrored(replicas):
    (cpu,) = tf.config.list_physical_devices("CPU")
    parts = [tf.config.LogicalDeviceConfiguration()] * replicas
    tf.config.set_logical_device_configuration(cpu, parts)
    return tf.distribute.MirroredStrategy([f"CPU:{number}" for number in range(replicas)])


def check_copies_agree(replicas=2, inputs=(1, 2, 3, 4)):
    strategy = mirrored(replicas)
    with strategy.scope():
        dense = tf.keras.layers.Dense(1, use_bias=False, kernel_initializer="ones")
        model = tf.keras.Sequential([tf.keras.Input([1]), dense])
        model.compile(tf.keras.optimizers.SGD(0.01), "mse")
    x = np.float32(inputs)[:, None]
    model.fit(x, 0 * x, batch_size=len(x), shuffle=False, verbose=0)
    outputs = strategy.run(lambda: model(tf.ones([1, 1])))
    copies = [round(float(y[0, 0]), 4) for y in strategy.experimental_local_results(outputs)]
    assert len(copies) == replicas
    assert 1 not in copies, f"not every copy was trained: {copies}"
    assert len(set(copies)) == 1, f"the replicas hold different weights: {copies}"


if __name__ == "__main__":
    check_copies_agree()
