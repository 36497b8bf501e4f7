"""Bidirectional declares the wrong width if its backward layer is not as wide as the forward one.

It doubles the width of the forward layer instead of adding the two. The next layer is built for
that width, and fails when the real output reaches it.

Workaround: give both layers the same number of units, or call them separately and concatenate.
"""

import tensorflow as tf


def check_declared_width(forward=2, backward=5):
    layers = tf.keras.layers
    layer = layers.Bidirectional(
        layers.SimpleRNN(forward), backward_layer=layers.SimpleRNN(backward, go_backwards=True)
    )
    declared = layer(tf.keras.Input([3, 4])).shape[-1]
    real = layer(tf.ones([1, 3, 4])).shape[-1]
    assert declared == real, f"it declares a width of {declared}, and returns {real}"


if __name__ == "__main__":
    check_declared_width()
