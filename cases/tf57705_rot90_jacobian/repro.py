"""The Jacobian of a compiled rot90 raises a shape error unless the image is square.

GradientTape.jacobian vectorises the backward pass. There the shape of the rotated image is held
against that of the original, and the two are found to be incompatible.

Workaround: pass experimental_use_pfor=False, with a persistent tape.
"""

import numpy as np
import tensorflow as tf


def check_jacobian(height=2, width=3, turns=3, vectorise=True):
    rotate = tf.function(lambda images: tf.image.rot90(images, k=turns), jit_compile=True)
    images = tf.ones([1, height, width, 1])
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(images)
        rotated = rotate(images)
    jacobian = tape.jacobian(rotated, images, experimental_use_pfor=vectorise)

    pixels = height * width
    sources = np.rot90(np.arange(pixels).reshape(height, width), turns).ravel()
    np.testing.assert_array_equal(jacobian.numpy().reshape(pixels, pixels), np.eye(pixels)[sources])


if __name__ == "__main__":
    check_jacobian()
