"""The Attention layer lines up the batch axis of the values' mask with the queries.

The mask, of shape [batch, values], is subtracted from scores of shape [batch, queries, values]
without a new axis. That raises an error, unless the batch is as long as the queries. Then query i
of every example silently gets the mask of example i.

Workaround: call the layer on one example at a time.
"""

import numpy as np
import tensorflow as tf


def check_padding_is_ignored(lengths=(1, 3), queries=2):
    random = np.random.RandomState(0)
    query = random.normal(size=(len(lengths), queries, 4)).astype("float32")
    value = random.normal(size=(len(lengths), 3, 4)).astype("float32")
    masks = [tf.ones(query.shape[:2], tf.bool), tf.sequence_mask(lengths, 3)]
    found = tf.keras.layers.Attention()([tf.constant(query), tf.constant(value)], mask=masks)

    for i, length in enumerate(lengths):
        kept = value[i, :length]
        weights = np.exp(query[i] @ kept.T)
        expected = weights / weights.sum(axis=1, keepdims=True) @ kept
        assert np.allclose(found[i], expected, atol=1e-4), f"example {i} has the wrong mask"


if __name__ == "__main__":
    check_padding_is_ignored()
