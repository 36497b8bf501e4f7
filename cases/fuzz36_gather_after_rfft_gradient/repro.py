"""The gradient of rfft or rgb_to_hsv raises a TypeError if rows of the result are gathered.

The gradient of a gather is an IndexedSlices, and the gradient functions of these two ops index it
as if it were a tensor.

Found by fuzzing, and not reported upstream.

Workaround: gather first, and transform the rows that are left.
"""

import numpy as np
import tensorflow as tf

TRANSFORMS = {"rfft": tf.signal.rfft, "rgb_to_hsv": tf.image.rgb_to_hsv}


def gradient_of(function):
    images = tf.constant([[[[0.2, 0.5, 0.9]]], [[[0.7, 0.1, 0.3]]]])
    with tf.GradientTape() as tape:
        tape.watch(images)
        total = tf.reduce_sum(tf.abs(function(images)))
    return tf.convert_to_tensor(tape.gradient(total, images)).numpy()


def check_gradient(name="rfft", gather_first=False):
    transform = TRANSFORMS[name]
    expected = gradient_of(lambda x: transform(x)[1:])
    if gather_first:
        found = gradient_of(lambda x: transform(tf.gather(x, [1])))
    else:
        found = gradient_of(lambda x: tf.gather(transform(x), [1]))
    assert np.allclose(found, expected, atol=1e-5), f"the gradient is {found.tolist()}"


if __name__ == "__main__":
    check_gradient()
