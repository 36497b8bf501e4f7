"""A transposed convolution loses its output_padding when the model is saved and loaded.

The layer's get_config leaves it out. The weights still fit, so the model loads without a word and
returns images of another size.

Workaround: build the model in code, and load only its weights.
"""

import os
import tempfile

import tensorflow as tf


def upsampler(stride, output_padding):
    inputs = tf.keras.Input((3, 3, 1))
    layer = tf.keras.layers.Conv2DTranspose(
        1, stride, strides=stride, output_padding=output_padding
    )
    return tf.keras.Model(inputs, layer(inputs))


def check_size(stride=3, output_padding=1, weights_only=False):
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "model.keras")
        upsampler(stride, output_padding).save(path)
        if weights_only:
            loaded = upsampler(stride, output_padding)
            loaded.load_weights(path)
        else:
            loaded = tf.keras.models.load_model(path, compile=False)
    side, expected = loaded(tf.ones((1, 3, 3, 1))).shape[1], 3 * stride + output_padding
    assert side == expected, f"the loaded model's output has a side of {side}, not {expected}"


if __name__ == "__main__":
    check_size()
