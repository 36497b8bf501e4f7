"""A bilinear UpSampling2D gives images of the wrong size if their channels come first.

It moves the channels to the end, and then reads the height and the width from where they were
before. So it scales the width and the number of channels instead.

Workaround: transpose the images, and upsample them with their channels last.
"""

import tensorflow as tf


def check_size_doubles(shape=(1, 2, 3, 4), transpose=False):
    images = tf.ones(shape)
    data_format = "channels_last" if transpose else "channels_first"
    layer = tf.keras.layers.UpSampling2D(2, data_format, interpolation="bilinear")
    if transpose:
        found = tf.transpose(layer(tf.transpose(images, [0, 2, 3, 1])), [0, 3, 1, 2])
    else:
        found = layer(images)
    batch, channels, height, width = shape
    expected = (batch, channels, 2 * height, 2 * width)
    assert tuple(found.shape) == expected, f"the shape is {tuple(found.shape)}, not {expected}"


if __name__ == "__main__":
    check_size_doubles()
