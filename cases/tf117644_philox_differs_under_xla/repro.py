"""stateless_uniform gives other numbers under XLA, with the same seed and alg="philox".

A stateless op is meant to be a function of its seed, and the algorithm is named explicitly. The
only oracle is agreement with eager execution; whether that is promised under XLA is unconfirmed.

Workaround: draw the numbers in a function that is not compiled.
"""

import numpy as np
import tensorflow as tf


def check_same_numbers(shape=(4,), seed=(3, 4), jit_compile=True):
    def draw(seed):
        return tf.random.stateless_uniform(shape, seed, alg="philox")

    eager = draw(tf.constant(seed)).numpy()
    traced = tf.function(draw, autograph=False, jit_compile=jit_compile)(tf.constant(seed)).numpy()
    assert np.array_equal(traced, eager), f"{eager.flat[0]:.4f} eagerly, {traced.flat[0]:.4f} here"


if __name__ == "__main__":
    check_same_numbers()
