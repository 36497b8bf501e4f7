"""test_on_batch and train_on_batch return the mean loss of all batches so far, and not of this one.

Neither resets the model's metrics, and both feed the same ones. A loop of your own sees a loss that
lags further and further, and a validation loss that is mixed with the training loss.

Workaround: call model.reset_metrics() before each batch.
"""

import numpy as np
import tensorflow as tf


def check_second_batch(method="test_on_batch", reset=False):
    """The model always predicts 0, since its learning rate is 0."""
    inputs = tf.keras.Input((1,))
    model = tf.keras.Model(inputs, tf.keras.layers.Dense(1)(inputs))
    model.compile(tf.keras.optimizers.SGD(0.0), "mae")
    step, x = getattr(model, method), np.float32([[0]])
    step(x, np.float32([[9]]))
    if reset:
        model.reset_metrics()
    loss = float(step(x, np.float32([[1]])))
    assert loss == 1, f"the second batch has a loss of {loss:g}, not 1"


if __name__ == "__main__":
    check_second_batch()
