"""The certificates, proxies and logins that pip would use, for everything that we download.

pip, requests, uv and rattler each look for trusted certificates in other places. So all those
places are joined into one bundle, which each of them is given.
"""

import importlib.util
import os
import re
import shutil
import ssl
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tfrepro.errors import UsageError
from tfrepro.releases.pip_config import pip_settings
from tfrepro.releases.settings import with_login, without_login
from tfrepro.releases.uv_config import uv_settings
from tfrepro.storage import cache_folder, digest, write_atomically

UNTRUSTED = (
    "its certificate is not trusted; name your authority's with `pip config set global.cert FILE`"
)

_BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
# A Python that is not the system's own may know none of these.
_SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----")
_KEYRING_TIMEOUT = 60


class Connection:
    """The user's settings for reaching a server."""

    def __init__(self, trusted_hosts: Iterable[str] = ()) -> None:
        self._pip, self._uv = pip_settings(), uv_settings()
        self.trusted_hosts = [
            *trusted_hosts,
            *self._pip.get("trusted-host", "").split(),
            *os.environ.get("UV_INSECURE_HOST", "").split(),
            *self._uv.get("allow-insecure-host", ()),
        ]

    def skips_verifying(self, address: str) -> bool:
        """Tell whether the user has vouched for this host, whatever its certificate."""
        target = urlsplit(address)
        for entry in self.trusted_hosts:
            host = urlsplit(entry if "://" in entry else f"//{entry}")
            if host.hostname == target.hostname and host.port in (None, target.port or 443):
                return True
        return False

    @property
    def client_certificate(self) -> str | None:
        return self._file_of("client-cert") or os.environ.get("SSL_CLIENT_CERT")

    def bundle(self) -> Path:
        """Write every trusted certificate into one file of the cache."""
        certificates = set()
        for path in self._certificate_files():
            if os.path.isfile(path) and os.access(path, os.R_OK):
                certificates.update(_CERTIFICATE.findall(path.read_bytes().replace(b"\r", b"")))
        content = b"\n".join([*sorted(certificates), b""])
        path = cache_folder("certificates") / f"{digest(content)}.pem"
        if not path.exists():
            write_atomically(path, content)
        return path

    def proxies(self) -> dict[str, str]:
        """Give the proxy for "http", "https" and "all", and under "no" the hosts that need none."""
        found = {}
        for scheme in ("http", "https", "all", "no"):
            name = f"{scheme}_proxy"
            value = os.environ.get(name) or os.environ.get(name.upper())
            if value := value or self._uv.get(f"{scheme}-proxy"):
                found[scheme] = ",".join(value) if isinstance(value, list) else value
        if proxy := self._pip.get("proxy"):
            found["http"] = found["https"] = proxy if "://" in proxy else f"http://{proxy}"
        return found

    def variables(self) -> dict[str, str]:
        """Give the variables that tell uv, rattler and git all this."""
        variables = {}
        for scheme, value in self.proxies().items():
            variables[f"{scheme}_proxy"] = variables[f"{scheme.upper()}_PROXY"] = value
        if sys.platform == "darwin" and not self._named_bundles():
            variables["UV_NATIVE_TLS"] = "1"  # the keychain is no file, and a bundle would hide it
        else:
            variables["SSL_CERT_FILE"] = variables["GIT_SSL_CAINFO"] = str(self.bundle())
        if self.client_certificate:
            variables["SSL_CLIENT_CERT"] = self.client_certificate
        if self.trusted_hosts:
            variables["UV_INSECURE_HOST"] = " ".join(self.trusted_hosts)
        if seconds := re.match(r"[1-9]\d*", self._pip.get("timeout", "")):
            variables["UV_HTTP_TIMEOUT"] = os.environ.get("UV_HTTP_TIMEOUT") or seconds[0]
        return variables

    def signed(self, address: str) -> str:
        """Add the keyring's login to an address. Installers cannot ask it: they have no home."""
        parts = urlsplit(address)
        provider = os.environ.get("UV_KEYRING_PROVIDER") or self._uv.get("keyring-provider")
        provider = provider or self._pip.get("keyring-provider", "auto")
        is_wanted = provider != "disabled" and (parts.username or provider != "auto")
        if not is_wanted or parts.password is not None or not parts.scheme.startswith("http"):
            return address
        name = unquote(parts.username or "")
        for service in (without_login(address), parts.netloc.rpartition("@")[2]):
            if name and (lines := _ask_the_keyring("get", service, name)):
                return with_login(address, name, lines[0])
            if not name and len(lines := _ask_the_keyring("--mode=creds", "get", service)) == 2:
                return with_login(address, *lines)
        return address

    def _file_of(self, option: str) -> str | None:
        if option not in self._pip:
            return None
        path = os.path.abspath(os.path.expanduser(self._pip[option]))
        if not os.path.exists(path):
            raise UsageError(f"pip's `{option}` is {path}, which does not exist: mend the setting.")
        return path

    def _named_bundles(self) -> list[str]:
        named = [self._file_of("cert"), *map(os.environ.get, _BUNDLE_VARIABLES)]
        return list(filter(None, [*named, *os.environ.get("SSL_CERT_DIR", "").split(":")]))

    def _certificate_files(self) -> Iterator[Path]:
        system = ssl.get_default_verify_paths()
        places = [*self._named_bundles(), system.openssl_cafile, system.openssl_capath]
        for place in map(Path, dict.fromkeys([*places, *_SYSTEM_BUNDLES])):
            yield from place.glob("*") if os.path.isdir(place) else [place]
        # Under nox there is no certifi but pip's copy.
        for package, name in (("certifi", "cacert.pem"), ("pip", "_vendor/certifi/cacert.pem")):
            if (spec := importlib.util.find_spec(package)) and spec.origin:
                yield Path(spec.origin).parent / name


def _ask_the_keyring(*arguments: str) -> list[str]:
    program = shutil.which("keyring") or shutil.which("keyring", path=Path(sys.executable).parent)
    if program is None:
        return []
    try:
        answer = subprocess.run(
            [program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_KEYRING_TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        return []
    return answer.stdout.splitlines() if answer.returncode == 0 else []
