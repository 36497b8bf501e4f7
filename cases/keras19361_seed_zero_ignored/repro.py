"""A Keras initializer ignores seed=0, and gives other weights each time that it is made.

It tests the seed for truth, so it takes 0 for no seed and draws one at random.

Workaround: use any other seed.
"""

import unittest

import numpy as np
import tensorflow as tf


def repeats(name, seed):
    initializer = getattr(tf.keras.initializers, name)
    return np.array_equal(initializer(seed=seed)((3, 4)), initializer(seed=seed)((3, 4)))


def check_seed_repeats(name="RandomNormal", seed=0):
    if not repeats(name, 42):
        raise unittest.SkipTest("on this release, initializers with any one seed differ")
    assert repeats(name, seed), f"two initializers with seed={seed} differ"


if __name__ == "__main__":
    check_seed_repeats()
