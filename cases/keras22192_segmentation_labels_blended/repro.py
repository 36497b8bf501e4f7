"""Resizing and RandomRotation blend the class labels of segmentation masks into new values.

They treat the masks as images, so the default bilinear interpolation averages the labels of
neighbouring pixels.

Workaround: pass interpolation="nearest", which then holds for the images too.
"""

import numpy as np
import tensorflow as tf

ARGUMENTS = {"Resizing": (6, 6), "RandomRotation": ((0.05, 0.1),)}


def check_labels_survive(name="Resizing", **options):
    labels = np.zeros((1, 4, 4, 1), "float32")
    labels[:, :, 1::2] = 2
    layer = getattr(tf.keras.layers, name)(*ARGUMENTS[name], **options)
    batch = {"images": tf.ones([1, 4, 4, 3]), "segmentation_masks": tf.constant(labels)}
    found = np.unique(layer(batch, training=True)["segmentation_masks"])
    assert found.tolist() == [0, 2], f"2 labels became {len(found)}: {found.round(2)}"


if __name__ == "__main__":
    check_labels_survive()
