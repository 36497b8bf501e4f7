"""The second derivative through a bilinear resize is silently left out.

The op that computes the gradient of a resize is marked as having no gradient itself, though it is
linear in what flows back. So a gradient penalty loses that term with no error. Earlier releases
refuse with a LookupError, which upstream issue 22208 is about.

Found by fuzzing, and not reported upstream.

Workaround: write the resize with ops that can be differentiated twice, such as tile or matmul.
"""

import unittest

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_second_derivative(side=2, tile=False):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [1, 1, 1, 1])
        size = [side, side]
        image = tf.tile(x, [1, *size, 1]) if tile else v1.image.resize_bilinear(x, size)
        (slope,) = tf.gradients(tf.reduce_sum(image * image) + tf.reduce_sum(x * x), x)
        try:
            (curvature,) = tf.gradients(slope, x)
        except LookupError:
            raise unittest.SkipTest("this release says that it has no such gradient") from None
        found = session.run(curvature, {x: np.ones([1, 1, 1, 1])}).item()
    expected = 2 * side * side + 2
    assert np.isclose(found, expected), f"got {found} for {expected}"


if __name__ == "__main__":
    check_second_derivative()
