"""The gradient of weighted_cross_entropy_with_logits is wrong where a logit is exactly 0.

The loss is smooth, but it is written with abs and relu, and the gradient of each is taken as 0 at
its kink. What is left is 1 - label. So a positive example gets no gradient at all, as happens when
the last layer starts from zeros.

Found by fuzzing, and not reported upstream.

Workaround: write the loss with softplus.
"""

import numpy as np
import tensorflow as tf


def check_gradient(label=1.0, weight=2.0, softplus=False):
    labels, logits = tf.constant([label]), tf.zeros([1])
    with tf.GradientTape() as tape:
        tape.watch(logits)
        if softplus:
            loss = labels * weight * tf.nn.softplus(-logits) + (1 - labels) * tf.nn.softplus(logits)
        else:
            loss = tf.nn.weighted_cross_entropy_with_logits(labels, logits, weight)
    found = tape.gradient(loss, logits).numpy()
    expected = (1 - label - label * weight) / 2
    assert np.allclose(found, expected), f"the gradient is {found}, and should be {expected}"


if __name__ == "__main__":
    check_gradient()
