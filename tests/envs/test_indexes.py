"""The indexes and settings that people have, with an index of our own on loopback."""

import shutil
import sys
import uuid

import pytest
from indexes import wheel
from support import AVAILABLE, OLD, local_server, write

from tfrepro.envs import open_environment
from tfrepro.errors import ToolError, UsageError
from tfrepro.releases import index, settings

pytestmark = pytest.mark.usefixtures("config")

LOGIN = "me:p@ss/word"
TENSORFLOW = "tensorflow-9.0-cp313-cp313-manylinux_2_27_x86_64.whl"


def undated_index(path):
    """It has versions 1 and 2 of every package, and gives no upload times."""
    name = path.strip("/").rpartition("/")[2]
    if not name.endswith(".whl"):
        files = [f"{name}-{version}-py3-none-any.whl" for version in (1, 2)] + [TENSORFLOW]
        links = "".join(f'<a href="/{file}">{file}</a>' for file in files if file.startswith(name))
        return 200, "text/html", links.encode()
    return 200, "application/zip", wheel(*name.split("-")[:2])[1]


def test_of_a_uv_toml_only_the_way_to_the_index_applies(config, tmp_path, install):
    strict = 'resolution = "lowest"\nexclude-newer = "2001-01-01T00:00:00Z"\n'
    strict += "[pip]\nrequire-hashes = true\ngenerate-hashes = true\nno-emit-package = ['thing']\n"
    write(tmp_path / "uv.toml", strict)  # above the cache, where uv would look too
    with local_server(undated_index) as address:
        write(config / "uv/uv.toml", f'{strict}index-url = "{address}"')
        assert install(as_of=None) == {"thing": "2"}


@pytest.mark.parametrize("place", ["default", "preferred", "UV_DEFAULT_INDEX", "UV_INDEX"])
def test_a_named_index_gets_its_credentials(config, tmp_path, monkeypatch, install, place):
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
            install(as_of=None)

        for part, value in zip(("USERNAME", "PASSWORD"), LOGIN.split(":"), strict=True):
            monkeypatch.setenv(f"UV_INDEX_OUR_MIRROR_{part}", value)
        assert install(as_of=None) == {"thing": "2"}
        (found,) = index.fetch_wheels(["tensorflow"])
        assert index.download(found, tmp_path).name == TENSORFLOW


def test_the_pip_conf_of_a_venv_comes_before_the_user_s(config, tmp_path, monkeypatch):
    write(config / "pip/pip.conf", "[global]\nindex-url = http://user/%41\n")
    assert settings.configured_index() == "http://user/%41"
    write(tmp_path / "venv/pip.conf", "[install]\nindex_url = http://venv\n")
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "venv"))
    assert settings.configured_index() == "http://venv"


def test_a_broken_uv_toml_is_named(config):
    write(config / "uv/uv.toml", "[[index]\n")
    with pytest.raises(UsageError, match=r"uv/uv\.toml is no valid"):
        settings.configured_index()


def test_without_upload_times_the_newest_is_taken_with_a_warning(install, monkeypatch, capsys):
    with local_server(undated_index) as address:
        monkeypatch.setenv("PIP_INDEX_URL", address)
        assert install() == {"thing": "2"}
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
