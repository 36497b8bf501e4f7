"""One point outside the image makes keras.ops.image.map_coordinates fill all of its output.

The test of which points are inside is reduced over all axes, to one answer for all points. Before
2.18.1 any point outside raises an error, so the question cannot be asked.

Workaround: pad the image with the fill value, and use fill_mode="nearest".
"""

import unittest

import tensorflow as tf


def check_only_outside_is_filled(order=1, pad=False):
    image = tf.constant([[1.0, 2.0], [3.0, 4.0]])
    points = tf.constant([[0.0, 1.0, -1.0], [0.0, 0.0, 0.0]])  # the last is above the image
    sample = tf.keras.ops.image.map_coordinates
    try:
        if pad:
            found = sample(tf.pad(image, [[1, 1], [1, 1]]), points + 1, order, "nearest")
        else:
            found = sample(image, points, order, "constant")
    except tf.errors.InvalidArgumentError as error:
        if "does not index into" not in error.message:
            raise
        raise unittest.SkipTest("this release cannot sample outside the image at all") from error
    assert found.numpy().tolist() == [1, 3, 0], f"the samples are {found.numpy().tolist()}"


if __name__ == "__main__":
    check_only_outside_is_filled()
