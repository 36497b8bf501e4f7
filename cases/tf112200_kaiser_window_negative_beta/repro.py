"""kaiser_window with a negative beta is huge at its ends, where it should taper.

The window is a ratio of Bessel functions that are even in beta. It is computed from their scaled
forms, and the exponential that undoes the scaling takes beta with its sign.

Workaround: pass abs(beta).
"""

import numpy as np
import tensorflow as tf


def check_window(length=5, beta=-4.0):
    found = tf.signal.kaiser_window(length, beta).numpy()
    expected = np.kaiser(length, beta)
    assert np.allclose(found, expected, atol=1e-4), (
        f"it starts at {found[0]:.3g}, not {expected[0]:.3g}"
    )


if __name__ == "__main__":
    check_window()
