"""Model.predict takes tens of milliseconds for one row, far longer than calling the model.

From 2.1 each call sets up the machinery for a whole data set, however small the input is.

Workaround: for a small input, call the model directly.
"""

import timeit

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)
(v1 if hasattr(v1, "enable_eager_execution") else tf.contrib.eager).enable_eager_execution()


def prediction(direct, rows=1):
    """Workload: sum each row of four numbers, twice over."""
    inputs = tf.keras.layers.Input(shape=(4,))
    outputs = tf.keras.layers.Dense(2, kernel_initializer="ones")(inputs)
    model = tf.keras.models.Model(inputs, outputs)
    batch = np.arange(4 * rows, dtype="float32").reshape(rows, 4)
    if direct:
        return lambda: model(tf.constant(batch)).numpy()
    return lambda: model.predict(batch, verbose=0)


def called_directly(rows):
    return prediction(True, rows)()


if __name__ == "__main__":
    for direct in (False, True):
        seconds = min(timeit.repeat(prediction(direct), number=1, repeat=4))
        print(f"direct={direct}: {1000 * seconds:.2f} ms")
