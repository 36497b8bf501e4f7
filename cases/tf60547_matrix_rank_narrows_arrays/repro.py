"""matrix_rank computes in float32 when it is given a float64 NumPy array, and finds too low a rank.

It converts its argument with a hint of float32, which an array follows and a tensor does not. A
tf.function makes a tensor of the array first, so the same call there has another answer.

Workaround: pass tf.constant(array).
"""

import numpy as np
import tensorflow as tf


def check_rank(diagonal=(1, 1e-9), as_tensor=False):
    matrix = np.diag(np.float64(diagonal))
    rank = int(tf.linalg.matrix_rank(tf.constant(matrix) if as_tensor else matrix))
    assert rank == len(diagonal), f"the rank is {rank}, not {len(diagonal)}"


if __name__ == "__main__":
    check_rank()
