"""R2Score is NaN if one of the targets is constant and is predicted exactly.

That target's score is 1 - 0 / 0. The metric replaces an infinite score but not a NaN, which then
spoils the mean over all the targets. An exact prediction should score 1.

Workaround: leave constant targets out of the metric.
"""

import numpy as np
import tensorflow as tf


def check_exact_prediction(targets=((1, 0), (2, 0), (3, 0))):
    targets = np.float32(targets)
    metric = tf.keras.metrics.R2Score()
    metric.update_state(targets, targets)
    score = float(metric.result())
    assert score == 1, f"an exact prediction scores {score}"


if __name__ == "__main__":
    check_exact_prediction()
