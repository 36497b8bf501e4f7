import numpy as np
import pytest
from tensorflow import keras
from transfer.backbone import make_backbone


@pytest.fixture(autouse=True)
def _seed():
    keras.utils.set_random_seed(11)


@pytest.fixture(scope="session")
def gestures():
    rng = np.random.default_rng(0)
    labels = np.arange(24) % 3
    windows = rng.normal(labels[:, None, None], 1.0, (24, 16, 3))
    return windows.astype("float32"), labels


@pytest.fixture
def backbone(gestures):
    return make_backbone(*gestures[0].shape[1:])
