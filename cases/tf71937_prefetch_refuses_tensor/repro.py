"""Dataset.prefetch raises TypeError for a buffer size that is a tensor, its documented type.

It compares the size with AUTOTUNE, and passes the result to an attribute that must be a Python
bool. For a tensor, that result is a tensor.

Workaround: pass a Python int.
"""

import tensorflow as tf


def prefetched(buffer_size=2, as_tensor=True):
    if as_tensor:
        buffer_size = tf.constant(buffer_size, tf.int64)
    return [int(element) for element in tf.data.Dataset.range(3).prefetch(buffer_size)]


if __name__ == "__main__":
    assert prefetched() == [0, 1, 2]
