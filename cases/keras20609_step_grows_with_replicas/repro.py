"""Under MirroredStrategy with N replicas, fit takes a step of SGD that is N times too large.

The gradients are summed over the replicas, but each replica's loss is the mean over its own share
of the batch, and is not divided by their number.

Workaround: train on one device, or with SGD divide the learning rate by the number of replicas.
"""

import numpy as np
import tensorflow as tf


def mirrored(replicas):
    (cpu,) = tf.config.list_physical_devices("CPU")
    parts = [tf.config.LogicalDeviceConfiguration()] * replicas
    tf.config.set_logical_device_configuration(cpu, parts)
    return tf.distribute.MirroredStrategy([f"CPU:{number}" for number in range(replicas)])


def check_step(replicas=2, rate=0.01):
    with mirrored(replicas).scope():
        dense = tf.keras.layers.Dense(1, use_bias=False, kernel_initializer="ones")
        model = tf.keras.Sequential([tf.keras.Input([1]), dense])
        model.compile(tf.keras.optimizers.SGD(rate), "mse")
    # Equal examples, so that the mean gradient is 2 however the batch is shared out.
    x = np.ones([4, 1], "float32")
    model.fit(x, 0 * x, batch_size=4, verbose=0)
    ratio = (1 - model.get_weights()[0].item()) / (2 * rate)
    assert abs(ratio - 1) < 1e-3, f"the step is {ratio:.2f} times the right one"


if __name__ == "__main__":
    check_step()
