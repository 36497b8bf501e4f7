"""The Tversky loss swaps its weights: beta goes to false positives, and alpha to false negatives.

The code takes the labels for the predictions when it counts the two kinds of error. The default
weights are equal and hide it. A beta that is raised to favour recall favours precision instead.

Workaround: exchange alpha and beta on the affected releases, or write the loss out.
"""

import numpy as np
import tensorflow as tf


def check_loss(alpha=0.25, beta=0.75, false_positives=3, false_negatives=1):
    y_true = np.float32([[1] + [0] * false_positives + [1] * false_negatives])
    y_pred = np.float32([[1] + [1] * false_positives + [0] * false_negatives])
    loss = float(tf.keras.losses.Tversky(alpha=alpha, beta=beta)(y_true, y_pred))
    expected = 1 - 1 / (1 + alpha * false_positives + beta * false_negatives)
    assert abs(loss - expected) < 1e-5, f"the loss is {loss:.3f}, not {expected:.3f}"


if __name__ == "__main__":
    check_loss()
