"""An EarlyStopping that is used again stops a run that is still improving.

on_train_begin resets the patience but not the best value, so the second run must beat the best
of the first. In a cross-validation or a search, later models are cut short. It was mended in
2.18.1, and came back in 2.19.1.

Workaround: make a new callback for each call of fit.
"""

import numpy as np
import tensorflow as tf

EPOCHS = 5


def check_second_run(patience=2, reuse=True):
    """The loss falls in every epoch of both runs, but the second run's target is further off."""
    inputs = tf.keras.Input((1,))
    model = tf.keras.Model(inputs, tf.keras.layers.Dense(1, kernel_initializer="zeros")(inputs))
    model.compile("sgd", "mse")
    stopper = None
    for target in (1, 10):
        if stopper is None or not reuse:
            stopper = tf.keras.callbacks.EarlyStopping("loss", patience=patience)
        x, y = np.float32([[1]]), np.float32([[target]])
        history = model.fit(x, y, epochs=EPOCHS, callbacks=[stopper], verbose=0)
        epochs = len(history.epoch)
        assert epochs == EPOCHS, f"the run towards {target} stopped after {epochs} epochs"


if __name__ == "__main__":
    check_second_run()
