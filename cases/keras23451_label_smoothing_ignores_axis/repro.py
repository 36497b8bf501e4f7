"""Label smoothing counts the classes along the last axis, whatever `axis` says.

categorical_crossentropy shares the smoothing out over the length of the last axis. With channels
first that is a spatial length, so the smoothed labels do not sum to 1 and the loss is wrong. It
was mended in 2.14, and came back with Keras 3.

Workaround: smooth the labels yourself, or move the classes to the last axis.
"""

import numpy as np
import tensorflow as tf


def check_loss(classes=3, positions=2, smoothing=0.3, by_hand=False):
    """Against a uniform prediction, labels that sum to 1 have a loss of log(classes)."""
    labels = np.zeros((1, classes, positions), "float32")
    labels[:, 0] = 1
    if by_hand:
        labels, smoothing = labels * (1 - smoothing) + smoothing / classes, 0.0
    uniform = tf.fill(labels.shape, 1 / classes)
    losses = tf.keras.losses.categorical_crossentropy(
        tf.constant(labels), uniform, label_smoothing=smoothing, axis=1
    )
    total = np.mean(losses) / np.log(classes)
    assert abs(total - 1) < 1e-4, f"the smoothed labels sum to {total:.3f}"


if __name__ == "__main__":
    check_loss()
