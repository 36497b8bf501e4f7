"""Under XLA, a bilinear resize spreads one NaN pixel over the whole image.

An output pixel depends on its four nearest source pixels, so a NaN in one corner of a 3x3 image
cannot reach the opposite corner. Whether it does depends on the sizes.

Workaround: resize outside the compiled function.
"""

import numpy as np
import tensorflow as tf


def check_far_corner(poison="nan", jit_compile=True):
    image = np.ones([3, 3, 1], "float32")
    image[0, 0] = float(poison)

    @tf.function(autograph=False, jit_compile=jit_compile)
    def resize(image):
        return tf.image.resize(image, [5, 5], "bilinear")

    found = resize(tf.constant(image)).numpy()
    assert np.isclose(found[-1, -1, 0], 1), f"the far corner is {found[-1, -1, 0]}"


if __name__ == "__main__":
    check_far_corner()
