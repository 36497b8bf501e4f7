import itertools
import sys
from datetime import date
from pathlib import Path

import pytest
from indexes import forget_the_settings

from tfrepro.envs import cache
from tfrepro.envs.environment import site_packages
from tfrepro.envs.uv import Uv


@pytest.fixture(scope="module")
def old_python(old):
    return old.environment.python.resolve()


@pytest.fixture
def config(tmp_path, monkeypatch):
    """The user's folder of settings, which is empty."""
    folder = forget_the_settings(monkeypatch, tmp_path / "config")
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    return folder


@pytest.fixture
def install(config, tmp_path):
    """Installs into a new environment of the host's Python, and gives the versions."""
    numbers = itertools.count()

    def install(*wanted, as_of=date(2020, 1, 1), undated=(), **options):
        folder = tmp_path / f"env {next(numbers)}"
        cache.downloads(folder).mkdir(parents=True)
        uv = Uv(folder, goal="install it", **options)
        uv.create(Path(sys.executable).resolve())
        uv.install(pins := uv.resolve(wanted or ["thing"], as_of=as_of, undated=undated))
        assert all((site_packages(folder) / f"{name}.py").exists() for name in pins)
        return pins

    return install
