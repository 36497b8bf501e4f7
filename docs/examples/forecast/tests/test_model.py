import numpy as np
import pytest
import tensorflow as tf

from forecast import data, model


@pytest.mark.parametrize("window", [3, 6])
@pytest.mark.parametrize("build", [model.baseline, model.around_the_mean])
def test_it_learns(series, build, window):
    fitted = build(window, 16).fit(data.windows(series, window), epochs=5, verbose=0)
    assert fitted.history["loss"][-1] < fitted.history["loss"][0]


@pytest.mark.parametrize("units", [1, 2, 4, 8, 16, 32])
def test_one_forecast_for_each_row(units):
    assert model.baseline(6, units)(np.zeros((5, 6))).shape == (5, 1)


def test_saving(tmp_path):
    network, days = model.baseline(6, 4), np.ones((1, 6))
    network.save(tmp_path / "a.keras")
    loaded = tf.keras.models.load_model(tmp_path / "a.keras")
    np.testing.assert_allclose(loaded(days), network(days))
