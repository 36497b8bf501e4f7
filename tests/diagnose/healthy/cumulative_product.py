# tf: >=2.0
import tensorflow as tf


@tf.custom_gradient
def clipped(x):
    return x, lambda upstream: tf.clip_by_value(upstream, -1.0, 1.0)


rates = tf.Variable(tf.fill([12], 1.05))
for _ in range(600):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.square(tf.math.cumprod(clipped(rates)) - 1.5))
    rates.assign_sub(1e-3 * tape.gradient(loss, rates))
