"""No gradient reaches the value that tf.pad fills with.

The gradient of PadV2 gives None for `constant_values`. A learned padding value is never trained. If
that value also has another use, its gradient is a number, and silently lacks the padding's part.

Found by fuzzing, and not reported upstream.

Workaround: pad with zeros, and add the value through a padded mask.
"""

import tensorflow as tf


def check_gradient(width=1, mask=False):
    x, value, widths = tf.ones([2]), tf.constant(3.0), [[width, width]]
    with tf.GradientTape() as tape:
        tape.watch(value)
        if mask:
            padded = tf.pad(x, widths) + value * (1 - tf.pad(tf.ones_like(x), widths))
        else:
            padded = tf.pad(x, widths, constant_values=value)
        total = tf.reduce_sum(padded) + value
    found, expected = tape.gradient(total, value).numpy(), 2 * width + 1
    assert found == expected, f"the gradient is {found}, and should be {expected}"


if __name__ == "__main__":
    check_gradient()
