"""reduce_std of a ragged tensor is far off when the values are large beside their spread.

The ragged variance is the mean of the squares less the square of the mean, and in float32 the two
cancel. The dense version subtracts the mean first, and is right for the same rows.

Workaround: subtract each row's mean first, or compute in float64.
"""

import numpy as np
import tensorflow as tf


def check_std(offset=10000, dtype="float32"):
    rows = [[offset + step for step in steps] for steps in ([0.0, 1.0, 2.0], [0.0, 1.0])]
    found = tf.math.reduce_std(tf.ragged.constant(rows, dtype), axis=1).numpy()
    expected = [np.std(row) for row in rows]
    assert np.allclose(found, expected, rtol=1e-2), f"the deviations are {found}, not [0.82 0.5]"


if __name__ == "__main__":
    check_std()
