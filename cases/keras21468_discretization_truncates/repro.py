"""Discretization puts fractions into the wrong bins in predict, though not in an eager call.

In a graph the layer first converts its input to its own dtype, which is the int64 of its output.
So 0.15 and 0.3 are both binned as 0.

Workaround: give the layer dtype="float32". The numbers of the bins are then floats.
"""

import numpy as np
import tensorflow as tf

BOUNDARIES = [0.1, 0.2, 3.0]


def check_bins(mode="predict", **options):
    x = np.array([[0.05, 0.15, 0.3, 7.8]], "float32")
    inputs = tf.keras.Input([4])
    model = tf.keras.Model(inputs, tf.keras.layers.Discretization(BOUNDARIES, **options)(inputs))
    found = model.predict_on_batch(x) if mode == "predict" else tf.function(model)(x).numpy()
    assert np.array_equal(found, np.digitize(x, BOUNDARIES)), f"the bins are {found.tolist()}"


if __name__ == "__main__":
    check_bins()
