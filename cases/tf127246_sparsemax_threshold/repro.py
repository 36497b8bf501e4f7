"""Keras's sparsemax returns probabilities that do not sum to 1.

Sparsemax subtracts a threshold from the logits and clips at zero. Keras gets the threshold wrong
when more than one logit lies above it.

Workaround: compute the threshold from the sorted logits, as by_sorting does.
"""

import numpy as np
import tensorflow as tf


def by_sorting(logits):
    sums = tf.cumsum(tf.sort(logits, direction="DESCENDING"), axis=-1)
    counts = tf.range(1, logits.shape[-1] + 1, dtype=logits.dtype)
    return tf.nn.relu(logits - tf.reduce_max((sums - 1) / counts, axis=-1, keepdims=True))


def by_bisection(logits):
    """The definition: find the threshold at which what is left sums to 1."""
    low, high = logits.max() - 1, logits.max()
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if np.maximum(logits - middle, 0).sum() > 1 else (low, middle)
    return np.maximum(logits - low, 0)


def check_sparsemax(logits=(0.4, 0.0, -3.0), own=False):
    sparsemax = by_sorting if own else tf.keras.activations.sparsemax
    (found,) = sparsemax(tf.constant([logits], tf.float32)).numpy()
    expected = by_bisection(np.array(logits))
    assert np.allclose(found, expected, atol=1e-5), f"{found} sums to {found.sum():.2f}"


if __name__ == "__main__":
    check_sparsemax()
