"""Under XLA, log(pow(x, y)) is an ordinary number for a negative x where it should be NaN.

The result is that of y * log(abs(x)), which is right only where the power is positive.

Workaround: take the logarithm outside the compiled function.
"""

import numpy as np
import tensorflow as tf


def check_logarithm(value=-1.5, log_outside=False):
    @tf.function(autograph=False, jit_compile=True)
    def compiled(x):
        power = tf.pow(x, x)
        return power if log_outside else tf.math.log(power)

    found = compiled(tf.constant([value]))
    (found,) = (tf.math.log(found) if log_outside else found).numpy()
    assert np.isnan(found), f"the logarithm is {found:.3f}"


if __name__ == "__main__":
    check_logarithm()
