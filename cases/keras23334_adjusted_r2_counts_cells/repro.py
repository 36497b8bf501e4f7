"""The adjusted R2Score is too high when there are several targets.

The metric takes the number of cells in y_true for the number of samples, which weakens the
adjustment for num_regressors. Repeating a column, which adds no information, raises the score.

Workaround: leave num_regressors at 0, and adjust the result yourself.
"""

import numpy as np
import tensorflow as tf


def check_score(rows=5, columns=3, regressors=2):
    """Each prediction lies halfway between its target and the mean, so the plain score is 0.75."""
    y_true = np.tile(np.arange(rows, dtype="float32")[:, None], columns)
    metric = tf.keras.metrics.R2Score(num_regressors=regressors)
    metric.update_state(y_true, (y_true + y_true.mean()) / 2)
    score = float(metric.result())
    expected = 1 - 0.25 * (rows - 1) / (rows - regressors - 1)
    assert abs(score - expected) < 1e-4, f"the adjusted score is {score:.3f}, not {expected:.3f}"


if __name__ == "__main__":
    check_score()
