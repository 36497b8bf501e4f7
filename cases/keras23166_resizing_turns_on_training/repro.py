"""A Resizing layer puts a later BatchNormalization into training mode when the model is called.

The call of an image layer has training=True as its default. If the model got no such argument,
Keras hands that default on to the later layers. BatchNormalization then uses the statistics of
the batch, and updates its moving averages.

Workaround: call the model with training=False. On 2.18 and 2.19 that fails for a subclassed model
whose call has no such parameter.
"""

import tensorflow as tf


def check_plain_call_is_inference(first="Resizing", **arguments):
    norm = tf.keras.layers.BatchNormalization()
    inputs = tf.keras.Input([8, 8, 3])
    model = tf.keras.Model(inputs, norm(getattr(tf.keras.layers, first)(4, 4)(inputs)))
    model(tf.ones([1, 8, 8, 3]), **arguments)
    mean = norm.moving_mean.numpy().mean()
    assert mean == 0, f"the call moved the moving mean from 0 to {mean:.2f}"


if __name__ == "__main__":
    check_plain_call_is_inference()
