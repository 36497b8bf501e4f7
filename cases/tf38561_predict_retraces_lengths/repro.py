"""predict traces the model again for each new length of an axis that is declared as None.

The trace is made for the shape of the data at hand, and not for the shape that the model declares.

Workaround: pad the inputs to one length.
"""

import numpy as np
import tensorflow as tf


def check_traces(lengths, pad=False):
    traces = []

    class Double(tf.keras.layers.Layer):
        def call(self, inputs):
            if not tf.executing_eagerly():
                traces.append(inputs.shape)
            return 2 * inputs

        def compute_output_shape(self, input_shape):
            return input_shape

    inputs = tf.keras.layers.Input(shape=(None, 2))
    model = tf.keras.models.Model(inputs, Double()(inputs))
    model.compile(optimizer="sgd", loss="mse")
    traces.clear()
    for length in lengths:
        batch = np.zeros([1, max(lengths) if pad else length, 2], "float32")
        batch[:, :length] = 1
        np.testing.assert_array_equal(model.predict(batch, verbose=0), 2 * batch)
    assert len(traces) <= 4, f"{len(traces)} traces for {len(lengths)} lengths"


if __name__ == "__main__":
    check_traces(range(3, 13))
