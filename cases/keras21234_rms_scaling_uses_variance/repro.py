"""LayerNormalization(rms_scaling=True) divides by the standard deviation instead of the RMS.

The option was documented as scaling by the inputs' squares without ever taking their mean, but it
computes a variance. Later releases keep that result, and warn that the option is deprecated.

Workaround: divide by the root of the mean square yourself, or from 2.19 use RMSNormalization.
"""

import numpy as np
import tensorflow as tf


def check_unit_rms(values=(9, 10, 11)):
    layer = tf.keras.layers.LayerNormalization(rms_scaling=True, epsilon=1e-6)
    rms = np.sqrt(np.mean(np.square(layer(tf.constant([values], tf.float32)))))
    assert abs(rms - 1) < 1e-3, f"the output has an RMS of {rms:.2f}"


if __name__ == "__main__":
    check_unit_rms()
