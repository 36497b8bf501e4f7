"""tf.saved_model.save fails for a Keras model that has a random augmentation layer.

The traced call uses the state of the layer's seed generator. TensorFlow cannot reach that variable
from the model, and refuses to export an 'untracked' resource. In 2.7, saving failed on an
unreachable resource too, with a KeyError.

Workaround: use model.export.
"""

import tempfile

import numpy as np
import tensorflow as tf


def check_saved(layer="RandomFlip", argument="horizontal", export=False):
    augment = getattr(tf.keras.layers, layer)(argument)
    model = tf.keras.Sequential([tf.keras.Input([2, 2, 1], name="image"), augment])
    with tempfile.TemporaryDirectory() as folder:
        if export:
            model.export(folder)
        else:
            tf.saved_model.save(model, folder)
        loaded = tf.saved_model.load(folder)
    # No flip or rotation changes a uniform image.
    (image,) = loaded.signatures["serving_default"](tf.ones([1, 2, 2, 1])).values()
    np.testing.assert_allclose(image, np.ones([1, 2, 2, 1]), rtol=1e-5)


if __name__ == "__main__":
    check_saved()
