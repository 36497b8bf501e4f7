import shutil
import uuid

import described_cards
import pytest

from tfrepro.envs.cards import Card, read_cards
from tfrepro.storage import cache_folder
from tfrepro.trials import device_check


@pytest.fixture
def machine(monkeypatch):
    """Describes this process's cards."""
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    yield lambda *cards, **settings: described_cards.install(monkeypatch.setattr, cards, **settings)
    read_cards.cache_clear()


@pytest.fixture
def unseen():
    """Gives a card an id of its own, so that the cache has no proof of it, and keeps none."""
    made, drivers = [], []

    def renumbered(card, driver=described_cards.DRIVER):
        made.append(card | {"uuid": f"GPU-{uuid.uuid4()}"})
        drivers.append(driver)
        return made[-1]

    yield renumbered
    for each, driver in zip(made, drivers, strict=True):
        known = {"name": each["name"], "uuid": each["uuid"], "driver": driver}
        card = Card(**known, capability=(0, 0), memory=0, driver_cuda=(0, 0))
        shutil.rmtree(cache_folder(*device_check.folder_of(card)))
