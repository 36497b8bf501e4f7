"""The recurrent_dropout of an RNN layer does nothing unless dropout is set too.

The mask for the state is drawn at the rate of `dropout`, which is 0 by default.

Workaround: set dropout to the same rate, which drops inputs as well.
"""

import numpy as np
import tensorflow as tf


def check_state_is_dropped(name="SimpleRNN", dropout=0.0):
    # Dropping zeros changes nothing, so only the mask of the state can have an effect.
    steps = tf.zeros([4, 3, 2])
    layer = getattr(tf.keras.layers, name)(
        8, bias_initializer="ones", dropout=dropout, recurrent_dropout=0.5
    )
    training, inference = layer(steps, training=True), layer(steps, training=False)
    assert not np.allclose(training, inference), "training drops nothing from the state"


if __name__ == "__main__":
    check_state_is_dropped()
