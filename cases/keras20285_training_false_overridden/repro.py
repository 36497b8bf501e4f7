"""In a functional model, a layer that was called with training=False trains all the same.

The argument that was recorded when the model was built is replaced with that of the outer call,
which fit sets to True. The usual recipe for fine-tuning, base(x, training=False), thus does not
protect the statistics of batch normalization once the base is unfrozen. This came with Keras 3, and
its pull request 23364 mends it.

Workaround: set trainable = False on each BatchNormalization layer after unfreezing the base.
"""

import tensorflow as tf


def check_statistics_are_kept(nested=True, frozen=False):
    norm = tf.keras.layers.BatchNormalization(momentum=0.5, trainable=not frozen)
    inner, outer = tf.keras.Input((1,)), tf.keras.Input((1,))
    base = tf.keras.Model(inner, norm(inner)) if nested else norm
    model = tf.keras.Model(outer, base(outer, training=False))
    model(tf.constant([[6.0], [10.0]]), training=True)
    mean = norm.moving_mean.numpy()[0]
    assert mean == 0, f"the moving mean went from 0 to {mean:g}"


if __name__ == "__main__":
    check_statistics_are_kept()
