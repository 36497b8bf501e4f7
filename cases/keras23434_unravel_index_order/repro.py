"""keras.ops.unravel_index gives the wrong coordinates for a matrix of indices.

The TensorFlow backend divides by the dimensions in the wrong order, so its coordinates are not
those of a row-major array.

Workaround: flatten the indices, use tf.unravel_index, and restore their shape.
"""

import numpy as np
import tensorflow as tf


def by_flattening(indices, shape):
    coordinates = tf.unravel_index(tf.reshape(indices, [-1]), shape)
    return tf.reshape(coordinates, [len(shape), *indices.shape])


def check_coordinates(indices=((7, 11),), shape=(3, 5), flatten=False):
    unravel = by_flattening if flatten else tf.keras.ops.unravel_index
    found = np.array(unravel(tf.constant(indices), shape))
    expected = np.unravel_index(np.array(indices), shape)
    assert np.array_equal(found, expected), f"the coordinates are {found.tolist()}"


if __name__ == "__main__":
    check_coordinates()
