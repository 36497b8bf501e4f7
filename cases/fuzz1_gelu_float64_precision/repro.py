"""gelu of a float64 is right to only eight digits.

It casts the Python number 1/sqrt(2) to the input's type, and a cast makes a float32 of it first.

Found by fuzzing, and not reported upstream. Issue 35938 is about the cast itself.

Workaround: write it as 0.5 * x * erfc(-x * 0.5**0.5).
"""

import math

import numpy as np
import tensorflow as tf


def check_gelu(values=(1.0,), by_hand=False):
    x = tf.constant(values, tf.float64)
    found = (0.5 * x * tf.math.erfc(-x * 0.5**0.5) if by_hand else tf.nn.gelu(x)).numpy()
    expected = np.array([0.5 * each * math.erfc(-each * 0.5**0.5) for each in values])
    error = np.abs(found - expected).max()
    assert error < 1e-13, f"gelu is off by {error:.1e}"


if __name__ == "__main__":
    check_gelu()
