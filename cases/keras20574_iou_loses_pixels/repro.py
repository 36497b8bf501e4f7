"""MeanIoU miscounts pixels once a cell of its confusion matrix has passed 16.8 million.

The matrix is kept in float32, which holds whole numbers only up to 2**24. That is 64 images of
512 by 512. From there on each update is rounded, and one that is small enough is lost.

Workaround: add up each batch's tf.math.confusion_matrix as integers.
"""

import tensorflow as tf


def check_count(earlier=2**24, later=3):
    """One weighted pixel stands for all the earlier batches."""
    metric = tf.keras.metrics.MeanIoU(num_classes=2)
    pixel = tf.constant([0])
    metric.update_state(pixel, pixel, sample_weight=tf.constant([earlier]))
    for _ in range(later):
        metric.update_state(pixel, pixel)
    counted = int(metric.total_cm.numpy()[0, 0]) - earlier
    assert counted == later, f"{counted} of the last {later} pixels were counted"


if __name__ == "__main__":
    check_count()
