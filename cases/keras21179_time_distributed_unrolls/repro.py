"""TimeDistributed calls its layer once for each time step, so long sequences are slow to predict.

Keras 2 folds time into the batch and calls the layer once. Keras 3 loops in Python if it knows the
length, as it does in predict even where the model declares None, so the graph grows with it.

Workaround: apply Dense directly, since it acts on the last axis. For other layers, reshape.
"""

import numpy as np
import tensorflow as tf


def check_calls(steps=20, wrapped=True):
    calls = []

    class CountedDense(tf.keras.layers.Dense):
        def call(self, inputs):
            calls.append(None)
            return super().call(inputs)

    dense = CountedDense(1, kernel_initializer="ones")
    inputs = tf.keras.Input(shape=(None, 2))
    layer = tf.keras.layers.TimeDistributed(dense) if wrapped else dense
    model = tf.keras.Model(inputs, layer(inputs))
    calls.clear()
    sums = model.predict(np.ones([1, steps, 2], "float32"), verbose=0)
    np.testing.assert_array_equal(sums, np.full([1, steps, 1], 2))
    assert len(calls) < steps / 2, f"{len(calls)} calls of the layer for {steps} time steps"


if __name__ == "__main__":
    check_calls()
