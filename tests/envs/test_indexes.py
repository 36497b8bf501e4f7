"""The indexes and settings that people have, with an index of our own on loopback."""

import io
import os
import shutil
import sys
import uuid
import zipfile
from datetime import date
from pathlib import Path

import pytest
from support import AVAILABLE, OLD, local_server, write

from tfrepro.envs import cache, open_environment
from tfrepro.envs.environment import site_packages
from tfrepro.envs.uv import Uv
from tfrepro.errors import ToolError, UsageError
from tfrepro.releases import index, settings

LOGIN = "me:p@ss/word"
TENSORFLOW = "tensorflow-9.0-cp313-cp313-manylinux_2_27_x86_64.whl"


def undated_index(path):
    """It has versions 1 and 2 of every package, and gives no upload times."""
    name = path.strip("/").rpartition("/")[2]
    if not name.endswith(".whl"):
        files = [f"{name}-{version}-py3-none-any.whl" for version in (1, 2)] + [TENSORFLOW]
        links = "".join(f'<a href="/{file}">{file}</a>' for file in files if file.startswith(name))
        return 200, "text/html", links.encode()
    package, version = name.split("-")[:2]
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as archive:
        about = f"{package}-{version}.dist-info"
        archive.writestr(f"{package}.py", "")
        archive.writestr(
            f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n"
        )
        archive.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{about}/RECORD", "")
    return 200, "application/zip", wheel.getvalue()


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    """The user's folder of settings, which is empty."""
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    return tmp_path / "config"


def install(folder, as_of=None):
    cache.downloads(folder).mkdir(parents=True)
    uv = Uv(folder, goal="install it")
    uv.create(Path(sys.executable).resolve())
    uv.install(pins := uv.resolve(["thing"], as_of=as_of))
    assert (site_packages(folder) / "thing.py").exists()
    return pins


def test_of_a_uv_toml_only_the_way_to_the_index_applies(config, tmp_path):
    strict = 'resolution = "lowest"\nexclude-newer = "2001-01-01T00:00:00Z"\n'
    strict += "[pip]\nrequire-hashes = true\ngenerate-hashes = true\nno-emit-package = ['thing']\n"
    write(tmp_path / "uv.toml", strict)  # above the cache, where uv would look too
    with local_server(undated_index) as address:
        write(config / "uv/uv.toml", f'{strict}index-url = "{address}"')
        assert install(tmp_path / "env") == {"thing": "2"}


@pytest.mark.parametrize("place", ["default", "preferred", "UV_DEFAULT_INDEX", "UV_INDEX"])
def test_a_named_index_gets_its_credentials(config, tmp_path, monkeypatch, place):
    with (
        local_server(undated_index, LOGIN) as address,
        local_server(lambda _: (404, "text/plain", b"")) as empty,
    ):
        if place in ("preferred", "UV_INDEX"):
            monkeypatch.setenv("PIP_INDEX_URL", empty)
        if place.startswith("UV_"):
            monkeypatch.setenv(place, f"our-mirror={address}")
        else:
            entry = f'[[index]]\nname = "our-mirror"\nurl = "{address}"\n'
            write(config / "uv/uv.toml", entry + "default = true" * (place == "default"))
        with pytest.raises(ToolError, match="check your credentials"):
            index.fetch_wheels(["tensorflow"])
        with pytest.raises(ToolError, match="check your credentials"):
            install(tmp_path / "refused")

        for part, value in zip(("USERNAME", "PASSWORD"), LOGIN.split(":"), strict=True):
            monkeypatch.setenv(f"UV_INDEX_OUR_MIRROR_{part}", value)
        assert install(tmp_path / "env") == {"thing": "2"}
        (wheel,) = index.fetch_wheels(["tensorflow"])
        assert index.download(wheel, tmp_path).name == TENSORFLOW


def test_the_pip_conf_of_a_venv_comes_before_the_user_s(config, tmp_path, monkeypatch):
    write(config / "pip/pip.conf", "[global]\nindex-url = http://user/%41\n")
    assert settings.configured_index() == "http://user/%41"
    write(tmp_path / "venv/pip.conf", "[install]\nindex_url = http://venv\n")
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "venv"))
    assert settings.configured_index() == "http://venv"
    assert settings.index_in_pip_conf("not an ini file") is None


def test_a_broken_uv_toml_is_named(config):
    write(config / "uv/uv.toml", "[[index]\n")
    with pytest.raises(UsageError, match=r"uv/uv\.toml is no valid"):
        settings.configured_index()


def test_without_upload_times_the_newest_is_taken_with_a_warning(tmp_path, monkeypatch, capsys):
    with local_server(undated_index) as address:
        monkeypatch.setenv("PIP_INDEX_URL", address)
        assert install(tmp_path / "env", as_of=date(2020, 1, 1)) == {"thing": "2"}
    assert "no upload times" in capsys.readouterr().err


def test_with_works_on_an_index_without_upload_times(old, monkeypatch, capsys):
    old.prepare()
    name = f"thing{uuid.uuid4().hex}"
    with local_server(undated_index) as address:
        monkeypatch.setenv("PIP_INDEX_URL", address)
        with open_environment(AVAILABLE[OLD], extras=[name]) as added:
            shutil.rmtree(added.entries[-1].folder)
    assert added.pins[name] == "2"
    assert "no upload times" in capsys.readouterr().err
