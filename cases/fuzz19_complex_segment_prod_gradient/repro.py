"""The gradients of segment_prod and unsorted_segment_prod are wrong for complex numbers.

Each multiplies the incoming gradient by the product of the segment's other elements. For complex
numbers that product must be conjugated, as the gradient of reduce_prod does, and it is not.

Found by fuzzing, and not reported upstream. Issue 12514 is about the same slip in reduce_prod.

Workaround: partition the input, and take reduce_prod of each part.
"""

import numpy as np
import tensorflow as tf


def check_gradient(how="unsorted"):
    x, ids = tf.constant([1j, 2 + 1j], tf.complex128), [0, 0]
    with tf.GradientTape() as tape:
        tape.watch(x)
        if how == "unsorted":
            product = tf.math.unsorted_segment_prod(x, ids, 1)
        elif how == "sorted":
            product = tf.math.segment_prod(x, ids)
        else:
            product = tf.reduce_prod(tf.dynamic_partition(x, ids, 1)[0])
        total = tf.math.real(product)
    found, expected = tape.gradient(total, x).numpy(), [2 - 1j, -1j]
    assert np.allclose(found, expected), f"the gradient is {found}, and should be {expected}"


if __name__ == "__main__":
    check_gradient()
