"""A layer loses its activity_regularizer when the model is saved and loaded.

The regularizer is missing from the layer's config. The loaded model predicts the same, but reports
a lower loss and goes on training without the penalty.

Workaround: build the model in code, and load only its weights.
"""

import os
import tempfile

import tensorflow as tf


def check_penalty(kind="activity_regularizer"):
    """The kernel and the output are both 1, so either kind of penalty is 0.5."""
    inputs = tf.keras.Input((1,))
    regularizer = {kind: tf.keras.regularizers.l2(0.5)}
    dense = tf.keras.layers.Dense(1, kernel_initializer="ones", **regularizer)
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "model.keras")
        tf.keras.Model(inputs, dense(inputs)).save(path)
        loaded = tf.keras.models.load_model(path, compile=False)
    loaded(tf.ones((1, 1)))
    penalties = [float(loss) for loss in loaded.losses]
    assert penalties == [0.5], f"the loaded model's penalties are {penalties}"


if __name__ == "__main__":
    check_penalty()
