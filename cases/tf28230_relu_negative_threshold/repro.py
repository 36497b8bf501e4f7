"""With max_value set, Keras's relu gives 0 for inputs between a negative threshold and zero.

They lie above the threshold, and should pass unchanged. But the clip that applies max_value has
0 as its lower bound. The report used the ReLU layer, which now refuses a negative threshold. The
function still accepts one.

Workaround: leave out max_value, and apply tf.minimum to the result.
"""

import tensorflow as tf


def check_values_above_threshold_pass(max_value=1.0, separately=False):
    x = tf.constant([-1.5, -0.5, 0.5, 9.0])
    if separately:
        found = tf.minimum(tf.keras.activations.relu(x, threshold=-1.0), max_value)
    else:
        found = tf.keras.activations.relu(x, max_value=max_value, threshold=-1.0)
    found = found.numpy().tolist()
    assert found == [0, -0.5, 0.5, max_value], f"relu(-0.5) is {found[1]}, in {found}"


if __name__ == "__main__":
    check_values_above_threshold_pass()
