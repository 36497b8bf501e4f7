import configparser

import numpy as np
import tensorflow as tf
from river.data import load_series
from river.forecaster import Forecaster


class TestForecaster:
    def setup_method(self):
        parser = configparser.ConfigParser()
        parser.read("setup.cfg")
        tf.keras.utils.set_random_seed(3)
        self.series = load_series(parser["river"]["readings"])
        self.forecaster = Forecaster(parser["river"])

    def test_reported_error_matches_the_forecasts(self):
        errors = [self.forecaster.forecast(rain) - level for rain, level in self.series]
        report = self.forecaster.score(self.series)
        np.testing.assert_allclose(report["mae"], np.abs(np.concatenate(errors)).mean(), rtol=1e-4)
