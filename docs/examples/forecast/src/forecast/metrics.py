import tensorflow as tf


@tf.function
def pinball(actual, predicted, quantile):
    error = actual - predicted
    return tf.reduce_mean(tf.maximum(quantile * error, (quantile - 1) * error))


def moving_average(series, size):
    return tf.reduce_mean(tf.signal.frame(series, size, 1), axis=-1)


def sensitivity(retention):
    """How the customers that are left, summed over the days, depend on each day's retention."""
    with tf.GradientTape() as tape:
        tape.watch(retention)
        left = tf.math.cumprod(retention)
    return tape.gradient(left, retention)
