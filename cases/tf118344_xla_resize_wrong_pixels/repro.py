"""Under XLA, a bilinear resize to three times the size gets some pixels wrong.

Output pixel [4, 4] lies exactly on the source pixel whose value is 5, and comes out as 10. Not
every scale is affected, and the cause has not been established.

Workaround: resize outside the compiled function.
"""

import numpy as np
import tensorflow as tf


def interpolate(image, size):
    """Linear along each axis in turn, with pixel centres at the halves."""
    known = np.arange(len(image))
    wanted = (np.arange(size) + 0.5) * len(image) / size - 0.5
    for axis in (0, 1):
        image = np.apply_along_axis(lambda line: np.interp(wanted, known, line), axis, image)
    return image


def check_resize(side=4, size=12, jit_compile=True):
    image = np.arange(side * side, dtype="float32").reshape(side, side)

    @tf.function(autograph=False, jit_compile=jit_compile)
    def resize(image):
        return tf.image.resize(image[:, :, None], [size, size], "bilinear")[:, :, 0]

    error = np.abs(resize(tf.constant(image)).numpy() - interpolate(image, size)).max()
    assert error < 1e-3, f"a pixel is off by {error:.1f}"


if __name__ == "__main__":
    check_resize()
