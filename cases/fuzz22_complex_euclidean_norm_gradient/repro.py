"""The gradient of reduce_euclidean_norm is wrong if its complex result meets a complex factor.

The norm has a complex type but is real, so only the real part of the incoming gradient may count.
The imaginary part is passed on too. Scaling a vector to length 1 is enough to show it.

Found by fuzzing, and not reported upstream.

Workaround: use tf.norm.
"""

import numpy as np
import tensorflow as tf


def check_gradient(phase=1j, plain_norm=False):
    x = tf.constant([3 * phase, 4 + 0j])
    with tf.GradientTape() as tape:
        tape.watch(x)
        length = tf.norm(x) if plain_norm else tf.math.reduce_euclidean_norm(x)
        total = tf.math.real(tf.reduce_sum(x / length))
    found = tape.gradient(total, x).numpy()
    expected = 1 / 5 - x.numpy() * x.numpy().real.sum() / 5**3
    assert np.allclose(found, expected), f"the gradient is {found}, and should be {expected}"


if __name__ == "__main__":
    check_gradient()
