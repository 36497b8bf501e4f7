"""In a tf.function, one part of a dynamic_partition is given the size of another.

Once an op has fixed the length of one part, as stacking it with a constant does, the graph
optimiser takes that length for all the parts. tf.size, tf.shape and tf.ones_like of the others
are then silently wrong, and a gradient may raise an error.

Found by fuzzing, and not reported upstream.

Workaround: take each part with tf.boolean_mask.
"""

import tensorflow as tf


def check_size(zeros=2, ones=3, masks=False):
    @tf.function(autograph=False)
    def split(x, labels):
        if masks:
            first, second = (tf.boolean_mask(x, tf.equal(labels, each)) for each in (0, 1))
        else:
            first, second = tf.dynamic_partition(x, labels, 2)
        return tf.stack([first, [1.0] * zeros]), tf.size(second)

    _, size = split(tf.ones([zeros + ones]), tf.constant([0] * zeros + [1] * ones))
    assert size.numpy() == ones, f"the size of the second part is {size.numpy()}, and not {ones}"


if __name__ == "__main__":
    check_size()
