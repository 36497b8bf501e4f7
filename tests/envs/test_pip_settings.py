"""pip's files and variables, and the versions that they lead to."""

import os
import socket
import sys

import pytest
from indexes import on_disk, serving, wheel
from support import local_server, write

from tfrepro.envs.installer import OldSystem, Unsolvable, explain
from tfrepro.errors import ToolError, UsageError
from tfrepro.releases import index
from tfrepro.releases.pip_config import pip_settings
from tfrepro.releases.settings import Indexes

pytestmark = pytest.mark.usefixtures("config")

DAYS = {"0.1": "2019-01-01", "3.0": "2024-01-01"}  # what is installed is of 2020


@pytest.fixture
def public(config, monkeypatch):
    with local_server(serving(wheel("thing", "0.1"), wheel("thing", "3.0"), days=DAYS)) as address:
        monkeypatch.setenv("PIP_INDEX_URL", address)
        yield address


def test_each_file_overrules_those_before_it(config, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "venv"))
    files = ["config/system/pip", ".pip", "config/pip", "venv"]
    for name in files[sys.platform == "darwin" :]:
        write(tmp_path / name / "pip.conf", f"[global]\nproxy = {name}\n")
        assert pip_settings()["proxy"] == name
    write(config / "pip/pip.conf", "[install]\nproxy = section\n[list]\nretries = 9\n")
    assert (pip_settings()["proxy"], "retries" in pip_settings()) == ("section", False)
    monkeypatch.setenv("PIP_CONFIG_FILE", str(write(tmp_path / "own", "[global]\nPROXY = own\n")))
    assert pip_settings()["proxy"] == "own"  # and the user's own file is not read
    monkeypatch.setenv("PIP_PROXY", "")
    assert pip_settings()["proxy"] == "own"
    monkeypatch.setenv("PIP_PROXY", "variable")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    assert pip_settings() == {"proxy": "variable", "config-file": os.devnull}


def test_a_broken_pip_conf_is_named_and_not_quoted(config):
    write(config / "pip/pip.conf", "index-url = http://me:secret@host\n")
    with pytest.raises(UsageError, match=r"pip\.conf is no valid") as raised:
        pip_settings()
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("days", [{}, {"2.0": "2023-01-01"}])
def test_a_private_package_beats_an_old_public_one_of_its_name(public, config, install, days):
    assert install() == {"thing": "0.1"}
    files = wheel("thing", "2.0", ["part"]), wheel("part", "2.0")
    with local_server(serving(*files, days=days)) as private:
        write(config / "pip/pip.conf", f"[global]\nextra-index-url =\n  /gone\n  {private}\n")
        assert install("thing<3") == {"thing": "2.0", "part": "2.0"}
        assert install("thing<3", undated=["thing"]) == {"thing": "2.0", "part": "2.0"}
        assert install("part") == {"part": "2.0"}
        assert install("thing", as_of=None) == {"thing": "3.0"}  # the best of all, as with pip


def test_a_copy_of_public_packages_keeps_their_dates(public, tmp_path, monkeypatch, install):
    copy = on_disk(tmp_path / "copy", wheel("thing", "3.0"))
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", copy)
    assert install() == {"thing": "0.1"}
    with pytest.raises(Unsolvable):
        install("thing>1")
    on_disk(tmp_path / "copy", wheel("thing", "2.0"))  # which no index dates
    assert install() == {"thing": "2.0"}


def test_no_index_leaves_only_the_links(public, tmp_path, monkeypatch, install):
    name, content = wheel("thing", "0.0.1")
    write(tmp_path / "wheel house" / name, "").write_bytes(content)
    monkeypatch.setenv("PIP_FIND_LINKS", (tmp_path / "wheel house").as_uri())
    assert install() == {"thing": "0.1"}
    monkeypatch.setenv("PIP_NO_INDEX", "yes")
    assert install() == {"thing": "0.0.1"}
    assert list(map(str, index.versions_of("thing", "3.11"))) == ["0.0.1"]


def test_only_public_packages_do_without_an_extra_index(public, monkeypatch, install):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"http://{host}")
        assert install(is_public=True) == {"thing": "0.1"}
        with pytest.raises(ToolError, match=f"at {host} cannot be reached"):
            install()


def test_a_new_password_is_no_other_index(monkeypatch):
    identities = []
    for address in ("me:old@a", "me:new@a", "me:new@b"):
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"http://{address}/simple")
        identities.append(Indexes.configured().identity)
    assert identities[0] == identities[1] != identities[2]
    assert Indexes().identity == []


@pytest.mark.parametrize("keeper", ["netrc", "keyring"])
def test_logins_outside_the_address_are_found(tmp_path, monkeypatch, install, keeper):
    monkeypatch.setenv("HOME", str(tmp_path))
    with local_server(serving(wheel("thing", "1")), "me:word") as address:
        if keeper == "netrc":
            write(tmp_path / ".netrc", "machine 127.0.0.1 login me password word\n")
        else:
            write(tmp_path / "kept", "word\n")
            write(tmp_path / "bin/keyring", '#!/bin/sh\ncat "$HOME/kept"\n').chmod(0o755)
            monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
            address = address.replace("//", "//me@")
        monkeypatch.setenv("PIP_INDEX_URL", address)
        assert install() == {"thing": "1"}
        assert index.versions_of("thing", "3.11")


def test_a_yanked_tensorflow_is_not_offered(monkeypatch):
    files = [(f"tensorflow-{v}-cp311-cp311-manylinux2014_x86_64.whl", b"") for v in ("8.0", "9.0")]
    with local_server(serving(*files, yanked=["9.0"])) as address:
        monkeypatch.setenv("PIP_INDEX_URL", address)
        assert [str(found.version) for found in index.fetch_wheels(["tensorflow"])] == ["8.0"]


@pytest.mark.skipif(sys.platform != "linux", reason="glibc is Linux's")
def test_too_old_a_glibc_is_named(monkeypatch, install):
    machine = os.uname().machine
    file = (f"thing-1-py3-none-manylinux_2_99_{machine}.whl", wheel("thing", "1")[1])
    with local_server(serving(file)) as address:
        monkeypatch.setenv("PIP_INDEX_URL", address)
        with pytest.raises(OldSystem, match=r"thing needs glibc 2\.99, and this machine has 2\.\d"):
            install("thing==1", as_of=None)
    assert "glibc" not in str(explain("No solution found", "go"))
