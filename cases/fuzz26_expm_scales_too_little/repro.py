"""expm loses digits for some matrices, since it does not scale them down far enough.

The matrix should be halved until its norm is within the range of the Pade approximant. The number
of halvings is rounded down, where it must be rounded up, so the norm may be twice too large. exp of
the 1 by 1 matrix 7.8 is then off by 1.5% in float32.

Found by fuzzing, and not reported upstream.

Workaround: halve the matrix until its 1-norm is at most 3.9, take expm, and multiply the result by
itself once for each halving.
"""

import numpy as np
import tensorflow as tf


def check_exponential(value=7.8, dtype="float32", halve=False):
    matrix = tf.constant([[value]], dtype)
    result = tf.linalg.expm(matrix / 2) ** 2 if halve else tf.linalg.expm(matrix)
    error = abs(result.numpy().item() / np.exp(matrix.numpy().item()) - 1)
    assert error < 1000 * np.finfo(dtype).eps, f"the relative error is {error:.1e}"


if __name__ == "__main__":
    check_exponential()
