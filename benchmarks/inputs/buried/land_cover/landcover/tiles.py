import numpy as np
import tensorflow as tf

from . import CONFIG, NUM_CLASSES


def _prepare(image, mask):
    image = tf.cast(image, tf.float32) / 255.0
    return image, tf.one_hot(mask, NUM_CLASSES, axis=0)


def synthetic_tiles(count, seed=0):
    """Batches of (bands, height, width) images with one-hot masks, channels first."""
    rng = np.random.RandomState(seed)
    size = CONFIG["tile"]
    images = rng.randint(0, 256, (count, CONFIG["bands"], size, size))
    masks = rng.randint(0, NUM_CLASSES, (count, size, size))
    dataset = tf.data.Dataset.from_tensor_slices((images, masks))
    return dataset.map(_prepare).batch(CONFIG["batch_size"])
