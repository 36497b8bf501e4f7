"""Compiling a Keras model makes each predict about 30 times as slow.

Prediction uses neither the loss nor the optimiser, yet only a compiled model pays a large fixed
cost for each call. From 2.1 the gap is gone because every model pays it: see case tf40261.

Workaround: call predict_on_batch, or leave the model uncompiled.
"""

import timeit

import numpy as np
import tensorflow as tf


def prediction(compiled, method="predict", rows=1):
    """Workload: sum each row of four numbers, twice over."""
    inputs = tf.keras.layers.Input(shape=(4,))
    outputs = tf.keras.layers.Dense(2, kernel_initializer="ones")(inputs)
    model = tf.keras.models.Model(inputs, outputs)
    if compiled:
        model.compile(optimizer="sgd", loss="mse")
    batch = np.arange(4 * rows, dtype="float32").reshape(rows, 4)
    options = {"verbose": 0} if method == "predict" else {}
    return lambda: getattr(model, method)(batch, **options)


def predicted_on_batch(rows):
    return prediction(True, "predict_on_batch", rows)()


if __name__ == "__main__":
    for compiled in (False, True):
        seconds = min(timeit.repeat(prediction(compiled), number=1, repeat=4))
        print(f"compiled={compiled}: {1000 * seconds:.1f} ms")
