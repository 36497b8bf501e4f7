import numpy as np
import pytest

from forecast import data


def test_reading(config):
    assert data.read_sales(config["sales"]).shape == (60,)


@pytest.mark.parametrize("scale", [0.01, 0.1, 1, 10, 100, 1000])
def test_standardising(series, scale):
    assert np.std(data.standardised(series * scale)) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("size", range(1, 13))
def test_windows(series, size):
    targets = np.concatenate([target for _, target in data.windows(series, size)])
    np.testing.assert_array_equal(targets[:, 0], series[size:])
