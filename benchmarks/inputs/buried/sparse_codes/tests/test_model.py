import numpy as np
import pytest
from sparsecodes import Autoencoder, Settings


@pytest.fixture
def settings():
    return Settings(code_size=3)


@pytest.fixture
def spectra(settings):
    rng = np.random.default_rng(settings.seed)
    return rng.gamma(2.0, 0.5, size=(8, settings.features)).astype("float32")


def test_codes_are_not_negative(settings, spectra):
    assert Autoencoder(settings).encode(spectra).numpy().min() >= 0


def test_loss_is_a_mean_over_the_batch(settings, spectra):
    model = Autoencoder(settings)
    once = model.loss_terms(spectra)
    twice = model.loss_terms(np.concatenate([spectra, spectra]))
    assert twice["error"] == pytest.approx(once["error"], rel=1e-4)
    assert twice["total"] == pytest.approx(once["total"], rel=1e-4)
