"""RandomCrop returns images at their full size during validation and inference.

The documentation promises that they are then resized and cropped to the target, and the layer's
symbolic output has that size. But all of its work is under `if training`.

Workaround: follow it with Resizing(height, width, crop_to_aspect_ratio=True).
"""

import tensorflow as tf


def check_size_in_inference(height=4, width=4, resize=False):
    images = tf.keras.layers.RandomCrop(height, width)(tf.ones([1, 8, 10, 3]), training=False)
    if resize:
        images = tf.keras.layers.Resizing(height, width, crop_to_aspect_ratio=True)(images)
    size = tuple(images.shape[1:3])
    assert size == (height, width), f"the images have size {size}"


if __name__ == "__main__":
    check_size_in_inference()
