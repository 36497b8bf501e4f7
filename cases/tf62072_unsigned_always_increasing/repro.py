"""is_non_decreasing is True for unsigned integers that decrease.

It compares the differences of neighbours with 0, and an unsigned difference wraps around instead
of going negative.

Workaround: cast to a wider signed type first.
"""

import tensorflow as tf


def check_decrease_is_seen(function="is_non_decreasing", widen=False):
    values = tf.constant([1, 200, 3], tf.uint8)
    answer = getattr(tf.math, function)(tf.cast(values, tf.int32) if widen else values)
    assert not answer, f"{function} is True for [1, 200, 3]"


if __name__ == "__main__":
    check_decrease_is_seen()
