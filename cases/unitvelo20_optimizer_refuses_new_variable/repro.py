"""A Keras optimizer raises an error for a variable that was not in its first apply_gradients.

The legacy optimizers made their state for each variable on meeting it. Those that became the
default in 2.11 make all of it at the first call, so one of them can no longer train the parts of a
model in turn. Keras 3 has dropped keras.optimizers.legacy, which the first message recommends.

Workaround: call optimizer.build with all the variables first, or give each part its own optimizer.
"""

import numpy as np
import tensorflow as tf


def check_parts_in_turn(parts=2, shared=True):
    weights = [tf.Variable(0.0) for _ in range(parts)]
    optimizer = tf.keras.optimizers.SGD(0.5)
    for weight in weights:
        if not shared:
            optimizer = tf.keras.optimizers.SGD(0.5)
        optimizer.apply_gradients([(tf.constant(1.0), weight)])
    np.testing.assert_allclose([weight.numpy() for weight in weights], -0.5)


if __name__ == "__main__":
    check_parts_in_turn()
