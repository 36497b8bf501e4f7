"""A Keras initializer with a fixed seed gives other numbers than it did in 2.6.

In 2.7 the initializers were moved to another source of random numbers. Keras does not promise that
a seed gives the same numbers in another release, so a seeded model starts from other weights.
The old numbers came back in 2.10.

Workaround: save the initial weights and load them, or use tf.random_normal_initializer.
"""

import numpy as np
import tensorflow as tf

DRAWN_IN_2_6 = np.array([0.1266504, -0.4930166, 0.6311908])  # standard normal, with a seed of 1


def check_numbers(stddev=0.05, from_keras=True):
    kind = tf.keras.initializers.RandomNormal if from_keras else tf.random_normal_initializer
    found = kind(stddev=stddev, seed=1)((3,)).numpy() / stddev
    assert np.allclose(found, DRAWN_IN_2_6, atol=1e-5), f"seed 1 draws {found[0]:.3f}, not 0.127"


if __name__ == "__main__":
    check_numbers()
