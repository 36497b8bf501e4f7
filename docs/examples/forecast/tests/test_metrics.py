import numpy as np
import pytest
import tensorflow as tf

from forecast import metrics


@pytest.mark.parametrize("tenths", range(1, 10))
def test_pinball(series, tenths):
    loss = metrics.pinball(series + 1, series, tf.constant(tenths / 10))
    assert float(loss) == pytest.approx(tenths / 10, rel=1e-5)


@pytest.mark.parametrize("size", range(1, 10))
def test_moving_average(series, size):
    expected = np.convolve(series, np.ones(size) / size, "valid")
    np.testing.assert_allclose(metrics.moving_average(series, size), expected, atol=1e-5)


@pytest.mark.parametrize(("second", "expected"), [(0.5, [1.75, 0.75, 0.25]), (0.0, [1, 0.75, 0])])
def test_sensitivity(second, expected):
    np.testing.assert_allclose(metrics.sensitivity(tf.constant([0.5, second, 0.5])), expected)
