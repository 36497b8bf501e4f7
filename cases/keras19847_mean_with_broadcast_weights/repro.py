"""The Mean metric is multiplied by the batch size if one row of weights serves the whole batch.

The weights are broadcast when they multiply the values, but not when they are summed for the
denominator. The numerator thus covers every row, and the denominator only one.

Workaround: broadcast the weights to the shape of the values first.
"""

import tensorflow as tf


def check_mean_of_ones(rows=4, broadcast=False):
    values, weights = tf.ones((rows, 3)), tf.constant([[1.0, 2.0, 3.0]])
    if broadcast:
        weights = tf.broadcast_to(weights, values.shape)
    metric = tf.keras.metrics.Mean()
    metric.update_state(values, sample_weight=weights)
    mean = float(metric.result())
    assert abs(mean - 1) < 1e-5, f"the mean of {rows} rows of ones is {mean:g}"


if __name__ == "__main__":
    check_mean_of_ones()
