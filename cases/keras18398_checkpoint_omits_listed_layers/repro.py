"""tf.train.Checkpoint silently leaves out the layers that a Keras model keeps in a list or dict.

Keras 3 wraps such attributes in its own TrackedList and TrackedDict, which TensorFlow does not look
into. It unwraps them for a SavedModel, but not for a checkpoint. Saving and restoring both succeed,
and those layers keep their initial weights.

Workaround: give each layer an attribute of its own as well.
"""

import os
import tempfile

import tensorflow as tf


class Scale(tf.keras.Model):
    def __init__(self, factor, container, own_attribute):
        super().__init__()
        dense = tf.keras.layers.Dense(1, kernel_initializer=tf.keras.initializers.Constant(factor))
        self.key = 0 if container == "list" else "only"
        self.blocks = [dense] if container == "list" else {self.key: dense}
        if own_attribute:
            self.dense = dense

    def call(self, x):
        return self.blocks[self.key](x)


def check_restored(container="list", own_attribute=False):
    trained, fresh = (Scale(factor, container, own_attribute) for factor in (5.0, 1.0))
    one = tf.ones([1, 1])
    trained(one)
    fresh(one)
    with tempfile.TemporaryDirectory() as folder:
        saved = tf.train.Checkpoint(model=trained).save(os.path.join(folder, "model"))
        tf.train.Checkpoint(model=fresh).restore(saved).assert_consumed()
    weight = float(fresh(one)[0, 0])
    assert weight == 5, f"the restored weight is {weight}, not 5.0"


if __name__ == "__main__":
    check_restored()
