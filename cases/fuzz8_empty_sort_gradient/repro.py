"""The gradient of sort raises an error when the sorted axis is empty.

Sorting is a top_k. Its gradient finds where each row starts with a range whose step is the row's
length, and a step of 0 is refused. The sort itself accepts the empty axis.

Found by fuzzing, and not reported upstream.

Workaround: gather by argsort.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_gradient(length=0, gather=False):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None])
        ordered = tf.gather(x, tf.argsort(x)) if gather else tf.sort(x)
        gradient = tf.convert_to_tensor(tf.gradients(ordered, x)[0])
        found = session.run(gradient, {x: np.arange(length)})
    assert found.tolist() == [1] * length, f"the gradient is {found}"


if __name__ == "__main__":
    check_gradient()
