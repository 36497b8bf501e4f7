"""tf.random.set_seed no longer makes the initial weights of Keras layers repeatable.

An initializer that is given no seed now draws one from Python's random module, which TensorFlow's
global seed does not reach.

Workaround: call keras.utils.set_random_seed, which also seeds Python and NumPy. Before 2.7, which
lacks it, call random.seed beside tf.random.set_seed.
"""

import random

import numpy as np
import tensorflow as tf


def first_weights(initializer, seed_python):
    tf.random.set_seed(7)
    if seed_python:
        random.seed(7)
    layer = tf.keras.layers.Dense(4, kernel_initializer=initializer)
    layer.build((None, 4))
    return layer.get_weights()[0]


def check_repeatable(initializer="glorot_uniform", seed_python=False):
    once, again = (first_weights(initializer, seed_python) for _ in range(2))
    assert np.array_equal(once, again), "the same global seed gave other weights"


if __name__ == "__main__":
    check_repeatable()
