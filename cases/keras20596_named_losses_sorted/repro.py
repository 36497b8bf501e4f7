"""A dict of losses is matched to the outputs in alphabetical order, and not by name.

The dict is flattened, which sorts its keys, and then paired with the outputs as the model lists
them. Where the shapes allow it, each output is silently trained with the loss of another.

Workaround: give the losses as a list, in the order of the outputs.
"""

import numpy as np
import tensorflow as tf


def check_total(names=("small", "big"), as_list=False):
    """The first output is off by 2 and has "mae". The second is off by 5 and has "mse"."""
    inputs = tf.keras.Input((1,))
    outputs = [tf.keras.layers.Activation("linear", name=name)(inputs) for name in names]
    model = tf.keras.Model(inputs, outputs)
    losses = ["mae", "mse"]
    model.compile("sgd", loss=losses if as_list else dict(zip(names, losses)))
    targets = [np.float32([[2]]), np.float32([[5]])]
    total = np.ravel(model.evaluate(np.float32([[0]]), targets, verbose=0))[0]
    assert total == 2 + 5**2, f"the total loss is {total:g}, not 27"


if __name__ == "__main__":
    check_total()
