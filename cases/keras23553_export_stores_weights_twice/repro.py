"""Model.export stores every weight twice, so the SavedModel is twice as large as it need be.

The archive lists the Keras variables under `variables`, and the tf.Variables inside them under
`_all_variables`. Those are different objects, so TensorFlow writes both.

Workaround: write the model with tf.saved_model.save.
"""

import os
import tempfile

import tensorflow as tf


def check_stored_once(inputs=5, units=3, export=True):
    model = tf.keras.Sequential([tf.keras.Input([inputs]), tf.keras.layers.Dense(units)])
    with tempfile.TemporaryDirectory() as folder:
        if export:
            model.export(folder)
        else:
            tf.saved_model.save(model, folder)
        stored = tf.train.list_variables(os.path.join(folder, "variables", "variables"))
    copies = sum(shape == [inputs, units] for _, shape in stored)
    assert copies == 1, f"the kernel is stored {copies} times"


if __name__ == "__main__":
    check_stored_once()
