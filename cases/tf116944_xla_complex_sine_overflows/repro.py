"""Under XLA, the complex64 sine and cosine of -88j are not finite, though the answers fit.

sin(-88j) is about -8.3e37j, and the ordinary kernel finds it. The compiled one gives nan - inf * j.

Workaround: compute in complex128, and cast the result back.
"""

import numpy as np
import tensorflow as tf


def check_finite(name="sin", widen=False):
    @tf.function(autograph=False, jit_compile=True)
    def compiled(z):
        z = tf.cast(z, tf.complex128) if widen else z
        return tf.cast(getattr(tf.math, name)(z), tf.complex64)

    (found,) = compiled(tf.constant([-88j], tf.complex64)).numpy()
    assert np.isclose(complex(found), getattr(np, name)(-88j), rtol=1e-4), f"{name} gives {found}"


if __name__ == "__main__":
    check_finite()
