"""An optimizer with gradient_accumulation_steps raises RuntimeError under MirroredStrategy.

It decides in a cond whether to update the weights. The update makes the replicas meet in a
merge_call, which tf.distribute does not allow inside control flow in a graph.

Workaround: do without accumulation, and use a larger batch.
"""

import numpy as np
import tensorflow as tf


def mirrored(replicas):
    (cpu,) = tf.config.list_physical_devices("CPU")
    parts = [tf.config.LogicalDeviceConfiguration()] * replicas
    tf.config.set_logical_device_configuration(cpu, parts)
    return tf.distribute.MirroredStrategy([f"CPU:{number}" for number in range(replicas)])


def check_training(accumulation_steps=2, replicas=2):
    with mirrored(replicas).scope():
        dense = tf.keras.layers.Dense(1, use_bias=False, kernel_initializer="ones")
        model = tf.keras.Sequential([tf.keras.Input([1]), dense])
        sgd = tf.keras.optimizers.SGD(0.01, gradient_accumulation_steps=accumulation_steps)
        model.compile(sgd, "mse")
    x = np.ones([8, 1], "float32")
    model.fit(x, 0 * x, batch_size=8 // (accumulation_steps or 1), verbose=0)
    assert model.get_weights()[0].item() < 1, "the weight was not updated"


if __name__ == "__main__":
    check_training()
