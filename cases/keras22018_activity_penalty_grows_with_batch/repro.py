"""The penalty of an activity_regularizer grows with the size of the batch.

The documentation says that it is divided by the batch size, as Keras 2 does. Keras 3 adds the sum
over the batch, beside a main loss that is a mean, so a batch of 32 is regularized 32 times as hard.

Workaround: divide the regularizer's factor by the batch size on the affected releases.
"""

import tensorflow as tf


def check_penalty(rows=4):
    """Each row's output is 1, and so is its penalty."""
    layer = tf.keras.layers.Dense(
        1, kernel_initializer="ones", activity_regularizer=tf.keras.regularizers.l2(1.0)
    )
    layer(tf.ones((rows, 1)))
    penalty = float(tf.add_n(layer.losses))
    assert abs(penalty - 1) < 1e-6, f"the penalty is {penalty:g} for {rows} rows"


if __name__ == "__main__":
    check_penalty()
