"""A tf.Module no longer lists the weights of the Keras layers that it holds.

In Keras 3 a layer is no tf.Module and its weights are no tf.Variables, so the walk over the
module's attributes passes them by. A training loop over trainable_variables leaves them as they
were, and goes on to train the module's other variables.

Workaround: derive from keras.layers.Layer instead of tf.Module, and make variables with add_weight.
"""

import tensorflow as tf


def check_weights_are_listed(child="model", as_layer=False):
    dense = tf.keras.layers.Dense(2)
    owner = tf.keras.layers.Layer() if as_layer else tf.Module()
    owner.child = tf.keras.Sequential([dense]) if child == "model" else dense
    owner.child(tf.ones([1, 3]))
    listed = len(owner.trainable_variables)
    assert listed == 2, f"it lists {listed} of 2 weights"


if __name__ == "__main__":
    check_weights_are_listed()
