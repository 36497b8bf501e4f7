from pathlib import Path

import pytest
import tensorflow as tf
import yaml


@pytest.fixture(scope="session")
def config():
    return yaml.safe_load(Path("config.yaml").read_text())


@pytest.fixture
def series():
    tf.keras.utils.set_random_seed(0)
    return tf.sin(tf.range(48.0))
