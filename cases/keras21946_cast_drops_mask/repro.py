"""A Keras layer loses the mask of an input that it has to cast to its own dtype.

The mask belongs to the tensor, and the cast makes a new tensor before the layer looks for it. So
the padding counts as data, and nothing warns of it.

Workaround: give both layers the same dtype, or pass the mask as an argument.
"""

import tensorflow as tf


def check_mean_skips_padding(dtype="float64"):
    steps = tf.keras.layers.Masking(dtype=dtype)(tf.constant([[[2], [4], [0]]], dtype))
    mean = tf.keras.layers.GlobalAveragePooling1D(dtype="float32")(steps).numpy().item()
    assert mean == 3, f"the mean of 2, 4 and padding is {mean:g}"


if __name__ == "__main__":
    check_mean_skips_padding()
