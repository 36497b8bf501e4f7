"""Sets up `requests` to connect as pip would."""

import warnings
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from requests.utils import should_bypass_proxies
from urllib3.exceptions import InsecureRequestWarning
from urllib3.util import Retry

from tfrepro.releases.connection import UNTRUSTED, Connection


def new_session(connection: Connection, retries: Retry | int = 0) -> requests.Session:
    session = requests.Session()
    adapter = _Adapter(connection, retries)
    for scheme in ("http://", "https://"):
        session.mount(scheme, adapter)
    return session


def why_unreachable(error: Exception) -> str:
    """Give the cause and the way out, to follow the name of a host."""
    if isinstance(error, requests.exceptions.ProxyError):
        return "the proxy does not answer or refuses; check pip's `proxy` and HTTPS_PROXY"
    if isinstance(error, requests.exceptions.SSLError):
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return UNTRUSTED
        return "no secure connection was made; check pip's `client-cert` and `proxy`"
    return "check the network"


class _Adapter(HTTPAdapter):
    """Decides for each request, since a redirect may lead to a host that is not vouched for."""

    def __init__(self, connection: Connection, retries: Retry | int) -> None:
        super().__init__(max_retries=retries)
        self._connection, self._bundle = connection, str(connection.bundle())

    def send(self, request: requests.PreparedRequest, *args: Any, **options: Any) -> Any:
        address, proxies = request.url or "", self._connection.proxies()
        is_direct = should_bypass_proxies(address, proxies.pop("no", None))
        options["proxies"] = {} if is_direct else {**options.get("proxies", {}), **proxies}
        options["verify"] = False if self._connection.skips_verifying(address) else self._bundle
        options["cert"] = self._connection.client_certificate
        if not options["verify"]:  # for good, since `catch_warnings` is not safe among threads
            warnings.simplefilter("ignore", InsecureRequestWarning)
        return super().send(request, *args, **options)
