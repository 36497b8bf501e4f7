"""A compiled metric counts the time steps that a Masking layer has masked.

The mask does not reach the metric, so errors on padding enter its mean. This was a regression in
2.2, and the same symptom came back with Keras 3.

Workaround: cut the padding off before evaluating.
"""

import numpy as np
import tensorflow as tf


def masked_mae(steps, targets):
    """The metric for one sequence, in which a step of 0 is padding."""
    inputs = tf.keras.layers.Input(shape=(len(steps), 1))
    model = tf.keras.models.Model(inputs, tf.keras.layers.Masking(0.0)(inputs))
    model.compile(optimizer="sgd", loss="mse", metrics=["mae"])
    x, y = (np.float32(values).reshape(1, -1, 1) for values in (steps, targets))
    _, mae = model.evaluate(x, y, verbose=0)
    return float(mae)


if __name__ == "__main__":
    np.testing.assert_allclose(masked_mae([3, 0], [2, 9]), 1, rtol=1e-6)
