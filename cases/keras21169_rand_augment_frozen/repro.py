"""In Dataset.map or a tf.function, RandAugment applies the same operations to every batch.

It picks them with Python's random.shuffle, which runs only once, when the graph is traced.

Workaround: call the layer eagerly.
"""

import numpy as np
import tensorflow as tf

# 4 of the 11 operations mix pixels. A fair choice misses one kind in 30 draws once in 700,000 runs.
DRAWS = 30
IS_LIGHT = np.random.RandomState(0).rand(8, 8) < 0.5
IMAGES = np.where(IS_LIGHT[None, :, :, None], [150, 140, 130], [90, 100, 110]).astype("float32")


def mixes_pixels(images):
    """Whether pixels that were equal now differ, as after a rotation but not a new contrast."""
    return np.ptp(images.numpy()[0][IS_LIGHT], axis=0).max() > 0.01


def check_operations_vary(mode="dataset"):
    layer = tf.keras.layers.RandAugment(num_ops=1, factor=(0.2, 0.4))
    if mode == "dataset":
        batches = tf.data.Dataset.from_tensors(IMAGES).repeat(DRAWS).map(layer)
    else:
        augment = tf.function(layer) if mode == "function" else layer
        batches = (augment(tf.constant(IMAGES)) for _ in range(DRAWS))
    kinds = set()
    for batch in batches:
        kinds.add(mixes_pixels(batch))
        if len(kinds) == 2:
            break
    assert len(kinds) == 2, f"all {DRAWS} batches got the same kind of operation"


if __name__ == "__main__":
    check_operations_vary()
