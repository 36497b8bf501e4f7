"""The iterations of a LossScaleOptimizer stay at 0, however many steps it takes.

The wrapper has a counter of its own, and only the inner optimizer's is advanced. compile adds this
wrapper under mixed_float16, so whatever reads model.optimizer.iterations then sees no progress.

Workaround: read optimizer.inner_optimizer.iterations.
"""

import tensorflow as tf


def check_count(steps=3, of_inner=False):
    optimizer = tf.keras.mixed_precision.LossScaleOptimizer(tf.keras.optimizers.SGD())
    layer = tf.keras.layers.Dense(1, use_bias=False)
    layer.build((None, 1))
    for _ in range(steps):
        optimizer.apply_gradients([(tf.ones((1, 1)), layer.kernel)])
    count = (optimizer.inner_optimizer if of_inner else optimizer).iterations.numpy()
    assert count == steps, f"iterations is {count} after {steps} steps"


if __name__ == "__main__":
    check_count()
