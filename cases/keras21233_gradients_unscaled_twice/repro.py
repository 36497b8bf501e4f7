"""Inside a LossScaleOptimizer, an optimizer's loss_scale_factor shrinks every gradient.

The wrapper multiplies the loss by its own scale alone, but the gradients are divided by that and by
the inner factor too. compile adds this wrapper under mixed_float16.

Workaround: leave loss_scale_factor out, or compile with auto_scale_loss=False.
"""

import tensorflow as tf


def check_step(factor=8.0, wrapped=True):
    """The gradient and the learning rate are both 1, and so should the step be."""
    optimizer = tf.keras.optimizers.SGD(1.0, loss_scale_factor=factor)
    if wrapped:
        optimizer = tf.keras.optimizers.LossScaleOptimizer(optimizer)
    weight = tf.keras.Variable(0.0)
    with tf.GradientTape() as tape:
        loss = optimizer.scale_loss(-weight.value)
    optimizer.apply([tape.gradient(loss, weight.value)], [weight])
    step = float(weight.numpy())
    assert step == 1, f"the step is {step:g}, not 1"


if __name__ == "__main__":
    check_step()
