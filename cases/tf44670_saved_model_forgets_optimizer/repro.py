"""A Keras model loaded from a SavedModel goes on training as if its optimizer were new.

The documentation promises that training resumes where it stopped. The weights come back, but the
next step of Adam is not the one that the original model takes. Keras 3 cannot load this format.

Workaround: save to an .h5 file.
"""

import os
import tempfile

import numpy as np
import tensorflow as tf


def check_next_step(optimizer="adam", name="model"):
    dense = tf.keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros", input_shape=[1])
    original = tf.keras.Sequential([dense])
    original.compile(optimizer, "mse")
    one = np.ones([1, 1], "float32")
    original.train_on_batch(one, 9 * one)
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, name)
        original.save(path)
        loaded = tf.keras.models.load_model(path)
        np.testing.assert_array_equal(loaded.get_weights(), original.get_weights())
        # The gradient now points against the momentum, so the step depends on the latter.
        for model in (original, loaded):
            model.train_on_batch(one, -one)
    expected, found = (model.get_weights()[0].item() for model in (original, loaded))
    assert np.isclose(found, expected), f"the resumed weight is {found:.5f}, not {expected:.5f}"


if __name__ == "__main__":
    check_next_step()
