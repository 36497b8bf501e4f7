"""Reads TensorFlow's wheels, and other packages' versions, from the user's package index."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from pathlib import Path
from urllib.parse import urlsplit

import pypi_simple
import requests
from packaging import tags
from packaging.specifiers import SpecifierSet
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version
from requests import PreparedRequest as Request
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from tfrepro.errors import ToolError
from tfrepro.releases.release import Wheel, choose_python
from tfrepro.releases.settings import configured_index, preferred_indexes

STABLE_PACKAGES = ("tensorflow", "tensorflow-cpu", "tensorflow-gpu")
NIGHTLY_PACKAGES = ("tf-nightly", "tf-nightly-cpu")

_PLATFORMS = {
    r"manylinux.*_x86_64": "linux-x86_64",
    r"manylinux.*_aarch64": "linux-aarch64",
    r"macosx.*_(x86_64|intel)": "macos-x86_64",
    r"macosx.*_arm64": "macos-arm64",
}

# A stub for Python 3.8 to 3.10, which requires a tensorflow-cpu-aws that exists for 3.7 alone.
_UNINSTALLABLE = {("tensorflow==2.11.1", "linux-aarch64")}


@contextlib.contextmanager
def _client(address: str) -> Iterator[pypi_simple.PyPISimple]:
    # Retry-After is not obeyed: it may ask for minutes, and the shipped catalogue is at hand.
    retries = Retry(
        total=2,
        backoff_factor=0.3,
        status_forcelist=(429, 500, 502, 503, 504),
        respect_retry_after_header=False,
        raise_on_status=False,
    )
    with pypi_simple.PyPISimple(address, auth=_login_for(address)) as client:
        for scheme in ("http://", "https://"):
            client.s.mount(scheme, HTTPAdapter(max_retries=retries))
        try:
            yield client
        except requests.HTTPError as error:
            status = f"{error.response.status_code} {error.response.reason}"
            is_refused = error.response.status_code in (401, 403)
            advice = "check your credentials" if is_refused else "try again later"
            raise ToolError(f"The package index answered {status}: {advice}.") from error
        except (requests.RequestException, ValueError) as error:
            raise ToolError(
                "The package index cannot be reached: check the network and your index settings."
            ) from error


def _login_for(address: str) -> Callable[[Request], Request] | None:
    """Send an index's credentials for its files too, and to no other host."""

    def host_of(url: str) -> tuple[str, str]:
        return urlsplit(url).scheme, urlsplit(url).netloc.rpartition("@")[2]

    def sign(request: Request) -> Request:
        is_its_own = host_of(request.url or "") == host_of(address)
        return requests.auth.HTTPBasicAuth(*login)(request) if is_its_own else request

    login = requests.utils.get_auth_from_url(address)
    return sign if any(login) else None


def _fetch_files(package: str) -> tuple[str, list[pypi_simple.DistributionPackage]]:
    """The first index that has the package, as uv would choose it, and the files there."""
    default = configured_index() or pypi_simple.PYPI_SIMPLE_ENDPOINT
    for address in (*(each for each in preferred_indexes() if each.startswith("http")), default):
        with _client(address) as client, contextlib.suppress(pypi_simple.NoSuchProjectError):
            return address, client.get_project_page(package, timeout=10).packages
    return default, []


def download(wheel: Wheel, folder: Path) -> Path:
    address, files = _fetch_files(wheel.package)
    for file in files:
        for found in summarise(wheel.package, [file]):
            if (found.version, found.platform, found.python) == (
                wheel.version,
                wheel.platform,
                wheel.python,
            ):
                path = folder / Path(file.filename).name
                with _client(address) as client:
                    client.download_package(file, path, verify=bool(file.digests), timeout=60)
                return path
    raise ToolError(f"The package index lacks {wheel.requirement}: check your index settings.")


def fetch_wheels(packages: Iterable[str]) -> list[Wheel]:
    found = (wheel for each in packages for wheel in summarise(each, _fetch_files(each)[1]))
    return [wheel for wheel in found if (wheel.requirement, wheel.platform) not in _UNINSTALLABLE]


def versions_of(package: str, python: str) -> dict[Version, date | None]:
    """The versions with a wheel for this Python and machine, and their dates.

    A package that never had one is pure Python, as a rule, and its source archives count.
    """
    usable = {
        *tags.cpython_tags(Version(python).release),
        *tags.compatible_tags(Version(python).release),
    }
    found: dict[bool, dict[Version, date | None]] = {True: {}, False: {}}
    for file in _fetch_files(package)[1]:
        is_a_wheel = file.filename.endswith(".whl")
        with contextlib.suppress(ValueError):  # a name or a range that is no longer valid
            fits = not is_a_wheel or not usable.isdisjoint(parse_wheel_filename(file.filename)[3])
            if (
                fits
                and not file.is_yanked
                and f"{python}.99" in SpecifierSet(file.requires_python or "")
            ):
                uploaded = file.upload_time and file.upload_time.date()
                found[is_a_wheel].setdefault(Version(file.version or ""), uploaded)
    return found[True] or found[False]


def summarise(package: str, files: Iterable[pypi_simple.DistributionPackage]) -> Iterator[Wheel]:
    """Fold a project's files into one entry for each version and platform."""
    found: dict[tuple[Version, str], dict[str, pypi_simple.DistributionPackage]] = defaultdict(dict)
    for file in files:
        try:
            _, version, _, wheel_tags = parse_wheel_filename(file.filename)
        except InvalidWheelFilename:
            continue
        for tag in wheel_tags:
            python = re.fullmatch(r"cp3(\d+)", tag.interpreter)
            if not python or int(python[1]) < 6 or tag.abi.endswith("t"):
                continue
            for pattern, platform in _PLATFORMS.items():
                if re.fullmatch(pattern, tag.platform):
                    found[version, platform][f"3.{python[1]}"] = file
    for (version, platform), by_python in sorted(found.items()):
        pythons = tuple(sorted(by_python, key=Version))
        file = by_python[choose_python(version, pythons)]
        uploaded = file.upload_time.date() if file.upload_time else None
        yield Wheel(version, package, platform, pythons, uploaded, file.size)
