"""ModelCheckpoint(save_best_only=True) keeps the model with the lowest AUC.

As documented, mode="auto" maximizes only a name that has "acc" in it or starts with "fmeasure".
All others are minimized, such as AUC, precision and recall. From 2.19.1 on, the metric is asked.

Workaround: pass mode="max".
"""

import os
import tempfile

import numpy as np
import tensorflow as tf


def check_saved_epoch(mode="auto"):
    """The model ranks the two rows wrongly in epoch 1, and rightly in epoch 2."""
    inputs = tf.keras.Input((1,))
    dense = tf.keras.layers.Dense(1, "sigmoid", kernel_initializer="ones")
    model = tf.keras.Model(inputs, dense(inputs))
    auc = tf.keras.metrics.AUC(num_thresholds=3, name="auc")
    model.compile(tf.keras.optimizers.SGD(5.0), "binary_crossentropy", metrics=[auc])
    x, y = np.float32([[1], [-1]]), np.float32([[0], [1]])
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "{auc:.1f}.weights.h5")
        checkpoint = tf.keras.callbacks.ModelCheckpoint(
            path, "auc", mode=mode, save_best_only=True, save_weights_only=True
        )
        history = model.fit(x, y, epochs=2, callbacks=[checkpoint], verbose=0)
        saved = sorted(os.listdir(folder))
    np.testing.assert_allclose(history.history["auc"], [0, 1], atol=1e-3)
    assert "1.0.weights.h5" in saved, f"the better epoch was not saved, only {saved}"


if __name__ == "__main__":
    check_saved_epoch()
