"""Reads TensorFlow's wheels from the user's package index."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import pypi_simple
import requests
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from tfrepro.errors import ToolError
from tfrepro.releases.release import Wheel, choose_python
from tfrepro.releases.settings import configured_index

STABLE_PACKAGES = ("tensorflow", "tensorflow-cpu", "tensorflow-gpu")
NIGHTLY_PACKAGES = ("tf-nightly", "tf-nightly-cpu")

_PLATFORMS = {
    r"manylinux.*_x86_64": "linux-x86_64",
    r"manylinux.*_aarch64": "linux-aarch64",
    r"macosx.*_(x86_64|intel)": "macos-x86_64",
    r"macosx.*_arm64": "macos-arm64",
}


@contextlib.contextmanager
def _client() -> Iterator[pypi_simple.PyPISimple]:
    # Retry-After is not obeyed: it may ask for minutes, and the shipped catalogue is at hand.
    retries = Retry(
        total=2,
        backoff_factor=0.3,
        status_forcelist=(429, 500, 502, 503, 504),
        respect_retry_after_header=False,
        raise_on_status=False,
    )
    with pypi_simple.PyPISimple(configured_index() or pypi_simple.PYPI_SIMPLE_ENDPOINT) as client:
        for scheme in ("http://", "https://"):
            client.s.mount(scheme, HTTPAdapter(max_retries=retries))
        try:
            yield client
        except requests.HTTPError as error:
            status = f"{error.response.status_code} {error.response.reason}"
            raise ToolError(f"The package index answered {status}: try again later.") from error
        except (requests.RequestException, ValueError) as error:
            raise ToolError(
                "The package index cannot be reached: check the network and your index settings."
            ) from error


def fetch_files(package: str) -> list[pypi_simple.DistributionPackage]:
    with _client() as client:
        try:
            return client.get_project_page(package, timeout=10).packages
        except pypi_simple.NoSuchProjectError:
            return []


def download(wheel: Wheel, folder: Path) -> Path:
    for file in fetch_files(wheel.package):
        for found in summarise(wheel.package, [file]):
            if (found.version, found.platform, found.python) == (
                wheel.version,
                wheel.platform,
                wheel.python,
            ):
                path = folder / Path(file.filename).name
                with _client() as client:
                    client.download_package(file, path, verify=bool(file.digests), timeout=60)
                return path
    raise ToolError(f"The package index lacks {wheel.requirement}: check your index settings.")


def fetch_wheels(packages: Iterable[str]) -> list[Wheel]:
    return [wheel for package in packages for wheel in summarise(package, fetch_files(package))]


def summarise(package: str, files: Iterable[pypi_simple.DistributionPackage]) -> Iterator[Wheel]:
    """Fold a project's files into one entry for each version and platform."""
    found: dict[tuple[Version, str], dict[str, pypi_simple.DistributionPackage]] = defaultdict(dict)
    for file in files:
        try:
            _, version, _, tags = parse_wheel_filename(file.filename)
        except InvalidWheelFilename:
            continue
        for tag in tags:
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
