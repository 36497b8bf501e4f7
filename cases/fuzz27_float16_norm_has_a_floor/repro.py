"""tf.norm of a small float16 vector is 0.0078, whatever the vector.

To keep the gradient finite, the sum of squares is raised to the least normal number before its root
is taken. In float16 that is 6.1e-5, so no norm between 0 and 0.0078 can come out.

Found by reading the code while fuzzing it, and not reported upstream. Pull request 112634 brought
the floor.

Workaround: take the norm in float32.
"""

import tensorflow as tf


def check_norm(scale=0.001, widen=False):
    x = tf.constant([3 * scale, 4 * scale], tf.float16)
    found = float(tf.norm(tf.cast(x, tf.float32) if widen else x))
    assert abs(found / (5 * scale) - 1) < 0.05, f"the norm is {found:.4f}, not {5 * scale:.4f}"


if __name__ == "__main__":
    check_norm()
