"""Under XLA, eigvalsh of a float32 matrix with entries of 3e19 returns its diagonal.

The eigenvalues are 0 and 6e19, well inside the range of float32, though the squares of the entries
are not. Entries of 1e-25 go wrong in the same way.

Workaround: divide the matrix by its largest entry, and multiply the eigenvalues by it.
"""

import numpy as np
import tensorflow as tf


def check_eigenvalues(entry=3e19, rescale=False):
    @tf.function(autograph=False, jit_compile=True)
    def eigenvalues(matrix):
        scale = tf.reduce_max(tf.abs(matrix)) if rescale else 1.0
        return tf.linalg.eigvalsh(matrix / scale) * scale

    found = eigenvalues(tf.fill([2, 2], entry)).numpy().astype(float) / entry
    shown = found.round(3).tolist()
    assert np.allclose(found, [0, 2], atol=1e-3), f"the eigenvalues are {shown} times the entry"


if __name__ == "__main__":
    check_eigenvalues()
