"""A certificate or a proxy that is enough for pip, on servers of our own."""

import contextlib
import json
import shutil
import ssl
import subprocess

import pytest
from indexes import serving, wheel
from support import local_server, write

from tfrepro.envs import conda
from tfrepro.errors import ToolError, UsageError
from tfrepro.intake.github import fetch_thread
from tfrepro.releases import connection, index

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")


def respond(path):
    if "/repos/" in path:
        return 200, "application/json", json.dumps({"title": "A bug"}).encode()
    if path.endswith("/repodata.json"):
        return 200, "application/json", b'{"packages": {}}'
    return serving(wheel("thing", "1"))(path)


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """An authority, and a certificate of its making for 127.0.0.1 and for a client."""
    folder = tmp_path_factory.mktemp("keys")
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    commands = [
        f"{new} -subj /CN=ca -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign",
        f"{new} -subj /CN=own -keyout own.key -out own.crt -CA ca.pem -CAkey ca.key "
        "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ]
    for command in commands:
        if subprocess.run(command.split(), cwd=folder, capture_output=True).returncode:
            pytest.skip("needs OpenSSL 3")
    write(folder / "own.pem", (folder / "own.crt").read_text() + (folder / "own.key").read_text())
    return folder


@pytest.fixture
def tls(keys, config, monkeypatch):
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(keys / "own.pem")
    return context


@pytest.fixture
def clients(install, empty_cache, monkeypatch):
    """Gives a call for each library that we download with, aimed at an address."""

    def rattler():
        with contextlib.ExitStack() as leases:
            try:
                conda.acquire_prefix("x", ["x"], title="x", expected_size=1, leases=leases)
            except ToolError as error:
                if "no versions that fit" not in str(error):  # else it has read the empty channel
                    raise
        return True

    def clients(address):
        for name in ("PIP_INDEX_URL", "GITHUB_API_URL", "TFREPRO_CONDA_CHANNEL"):
            monkeypatch.setenv(name, address)
        return [
            lambda: install(as_of=None),
            lambda: index.versions_of("thing", "3.11"),
            lambda: fetch_thread("github.com/a/b/issues/1"),
            rattler,
        ]

    return clients


@pytest.mark.parametrize(
    "place", ["cert", "trusted-host", "system", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"]
)
def test_trust_in_any_one_place_serves_all(tls, keys, clients, config, monkeypatch, place):
    if place == "system":
        monkeypatch.setattr(connection, "_SYSTEM_BUNDLES", [str(keys / "ca.pem")])
    elif place.isupper():
        monkeypatch.setenv(place, str(keys / "ca.pem"))
    else:
        value = keys / "ca.pem" if place == "cert" else "127.0.0.1"
        write(config / "pip/pip.conf", f"[global]\n{place} = {value}\n")
    with local_server(respond, tls=tls) as address:
        assert all(call() for call in clients(address))


def test_an_unknown_certificate_is_refused_and_named(tls, clients, monkeypatch):
    monkeypatch.setenv("PIP_TRUSTED_HOST", "127.0.0.1:1")  # another port is another host
    with local_server(respond, tls=tls) as address:
        for call in clients(address):
            with pytest.raises(ToolError, match="certificate is not trusted") as raised:
                call()
    assert "conda-forge" in str(raised.value)


def test_a_client_certificate_is_shown(tls, keys, clients, monkeypatch):
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_verify_locations(keys / "ca.pem")
    monkeypatch.setenv("PIP_CERT", str(keys / "ca.pem"))
    monkeypatch.setenv("PIP_CLIENT_CERT", str(keys / "own.pem"))
    with local_server(respond, tls=tls) as address:
        assert all(call() for call in clients(address)[:3])


def test_pip_s_proxy_serves_all(clients, config):
    with (
        local_server(respond) as proxy,
        local_server(lambda _: (403, "text/plain", b"")) as behind_it,
    ):
        write(config / "pip/pip.conf", f"[global]\nproxy = {proxy.removeprefix('http://')}\n")
        assert all(call() for call in clients(behind_it))


def test_a_missing_bundle_is_named(config, monkeypatch):
    monkeypatch.setenv("PIP_CERT", str(config / "gone.pem"))
    with pytest.raises(UsageError, match=r"gone\.pem, which does not exist"):
        connection.Connection().variables()
