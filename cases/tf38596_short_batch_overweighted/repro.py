"""evaluate gives a short last batch as much weight as a full one.

The loss is the plain mean of the batches' losses, whatever their sizes. This was reported for a
release candidate of 2.2 and fixed before 2.2.0. It came back with Keras 3.0, in 2.16.1.

Workaround: choose a batch size that divides the number of samples.
"""

import numpy as np
import tensorflow as tf


def evaluated_loss(errors, batch_size):
    inputs = tf.keras.layers.Input(shape=(1,))
    model = tf.keras.models.Model(inputs, tf.keras.layers.Activation("linear")(inputs))
    model.compile(optimizer="sgd", loss="mae")
    x = np.float32(errors).reshape(-1, 1)
    return float(model.evaluate(x, np.zeros_like(x), batch_size=batch_size, verbose=0))


if __name__ == "__main__":
    np.testing.assert_allclose(evaluated_loss([1, 1, 1, 1, 11], batch_size=4), 3, rtol=1e-6)
