"""With sample weights of zero, loss="mse" and loss=keras.losses.MSE give different losses.

One divides the weighted sum by the number of samples, and the other by the number whose weight
is not zero. Other releases use one rule for both.

Workaround: leave out the samples whose weight is zero.
"""

import numpy as np
import tensorflow as tf


def evaluate(loss, weights):
    """The loss of a model whose squared error is 4 for every sample."""
    inputs = tf.keras.layers.Input(shape=(1,))
    model = tf.keras.models.Model(inputs, tf.keras.layers.Activation("linear")(inputs))
    model.compile(optimizer="sgd", loss=loss)
    x = np.full([len(weights), 1], 2, "float32")
    return float(model.evaluate(x, 0 * x, sample_weight=np.array(weights, "float32"), verbose=0))


def check_spellings_agree(weights):
    by_name, by_function = evaluate("mse", weights), evaluate(tf.keras.losses.MSE, weights)
    assert np.isclose(by_name, by_function), f"by name {by_name:g}, by function {by_function:g}"
    return by_name


if __name__ == "__main__":
    check_spellings_agree([1, 0, 0, 0])
