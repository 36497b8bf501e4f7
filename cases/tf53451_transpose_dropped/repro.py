"""Two transposes that should cancel do not, if an empty pad and an identity lie between them.

The graph optimiser's rewrite is not equivalent to the graph as built: the array that a Session
returns does not even have the static shape of the tensor that was fetched.

Workaround: leave out the steps that do nothing.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_round_trip(shape=(2, 3, 4, 5), idle_steps=True):
    images = np.arange(np.prod(shape), dtype="float32").reshape(shape)
    with tf.Graph().as_default(), v1.Session() as session:
        fed = v1.placeholder(tf.float32, shape)
        channels_last = tf.transpose(fed, [0, 2, 3, 1])
        if idle_steps:
            channels_last = tf.identity(tf.pad(channels_last, [[0, 0]] * 4))
        found = session.run(tf.transpose(channels_last, [0, 3, 1, 2]), {fed: images})
    assert found.shape == images.shape, f"shape {images.shape} came back as {found.shape}"
    np.testing.assert_array_equal(found, images)


if __name__ == "__main__":
    check_round_trip()
