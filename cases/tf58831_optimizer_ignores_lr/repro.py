"""A Keras optimizer ignores lr= and trains at its default rate; in Keras 3 it raises ValueError.

lr was an alias of learning_rate. The optimizers that became the default in 2.11 log a warning and
drop it, and those of Keras 3 refuse it.

Workaround: write learning_rate= instead.
"""

import tensorflow as tf


def check_first_step(optimizer="Adam", keyword="lr"):
    """With a gradient of 1, the first step of both Adam and SGD is as long as the rate."""
    weight = tf.Variable(0.0)
    made = getattr(tf.keras.optimizers, optimizer)(**{keyword: 0.5})
    made.apply_gradients([(tf.constant(1.0), weight)])
    step = -float(weight.numpy())
    assert abs(step - 0.5) < 1e-3, f"the step is {step:.3f} for a rate of 0.5"


if __name__ == "__main__":
    check_first_step()
