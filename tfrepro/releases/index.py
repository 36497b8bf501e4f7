"""Reads TensorFlow's wheels, and other packages' versions, from the user's package index."""

import contextlib
import hashlib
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
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import Version
from pypi_simple import DistributionPackage as File
from requests import PreparedRequest as Request
from urllib3.util import Retry

from tfrepro.errors import ToolError
from tfrepro.releases.connection import Connection
from tfrepro.releases.release import Wheel, choose_python
from tfrepro.releases.settings import Indexes, path_of, without_login
from tfrepro.releases.web import new_session, why_unreachable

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


_TIMEOUT = 10
_DOWNLOAD_TIMEOUT = 60
_CHUNK = 2**20
_HASHES = {"md5", "sha1", "sha224", "sha256", "sha384", "sha512"}


class Refused(ToolError):
    """An index wants other credentials. Some answer so for any package that they lack."""


class WrongHash(ToolError):
    """A file is not the one that its index describes."""


@contextlib.contextmanager
def _client(address: str, indexes: Indexes) -> Iterator[pypi_simple.PyPISimple]:
    # Retry-After is not obeyed: it may ask for minutes, and the shipped catalogue is at hand.
    retries = Retry(
        total=2,
        backoff_factor=0.3,
        status_forcelist=(429, 500, 502, 503, 504),
        respect_retry_after_header=False,
        raise_on_status=False,
    )
    connection = Connection(indexes.trusted_hosts)
    session, login = new_session(connection, retries), _login_for(connection.signed(address))
    with pypi_simple.PyPISimple(without_login(address), auth=login, session=session) as client:
        try:
            yield client
        except requests.HTTPError as error:
            answer = f"{error.response.status_code} {error.response.reason}"
            if error.response.status_code in (401, 403):
                raise Refused(
                    f"The package index answered {answer}: check your credentials."
                ) from error
            raise ToolError(f"The package index answered {answer}: try again later.") from error
        except (requests.RequestException, ValueError) as error:
            host = urlsplit(address).hostname
            raise ToolError(
                f"The package index at {host} cannot be reached: {why_unreachable(error)}."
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


def default_of(indexes: Indexes) -> str:
    return indexes.default or pypi_simple.PYPI_SIMPLE_ENDPOINT


def files_in_index(address: str, package: str, indexes: Indexes) -> list[File]:
    if folder := path_of(address):
        return _files_on_disk(folder / canonicalize_name(package) / "index.html", package)
    with _client(address, indexes) as client, contextlib.suppress(pypi_simple.NoSuchProjectError):
        return client.get_project_page(package, timeout=_TIMEOUT).packages
    return []


def _files_in_links(address: str, package: str, indexes: Indexes) -> list[File]:
    if path := path_of(address):
        return _files_on_disk(path, package)
    with _client(address, indexes) as client:
        page = client.s.get(without_login(address), timeout=_TIMEOUT)
        page.raise_for_status()
    return _files_on_page(page.content, page.url, package)


def _files_on_disk(path: Path, package: str) -> list[File]:
    if path.is_dir():
        links = (f'<a href="{file.as_uri()}">{file.name}</a>' for file in sorted(path.iterdir()))
        return _files_on_page("".join(links).encode(errors="replace"), path.as_uri(), package)
    return _files_on_page(path.read_bytes(), path.as_uri(), package) if path.is_file() else []


def _files_on_page(html: bytes, address: str, package: str) -> list[File]:
    files = pypi_simple.ProjectPage.from_html(package, html, address).packages
    name = canonicalize_name(package)
    return [file for file in files if canonicalize_name(file.project or "") == name]


def offered(package: str, indexes: Indexes | None = None) -> list[tuple[str, File]]:
    """List the files that the installer may choose from, each with the place that has it."""
    indexes = indexes or Indexes.configured()
    found = []
    for address in indexes.links:
        with contextlib.suppress(ToolError):  # pip goes on without it
            found += [(address, file) for file in _files_in_links(address, package, indexes)]
    for address in [] if indexes.no_index else [*indexes.further, default_of(indexes)]:
        try:
            files = files_in_index(address, package, indexes)
        except ToolError:
            if address in indexes.extra:  # likewise
                continue
            raise
        found += [(address, file) for file in files]
        if files and indexes.strategy != "unsafe-best-match" and address not in indexes.extra:
            break
    return found


def download(wheel: Wheel, folder: Path) -> Path:
    """Fetch a wheel into a folder, and check it against the index's hash."""
    for address, file in _files_of(wheel):
        return _fetch(address, file, folder)
    raise ToolError(f"The package index lacks {wheel.requirement}: check your index settings.")


def download_if_unambiguous(wheel: Wheel, folder: Path) -> Path | None:
    """Fetch a wheel as `download` does, unless an installer might choose another file."""
    files = _files_of(wheel)
    names = {file.filename for _, file in files}
    hashes = {file.digests["sha256"] for _, file in files if "sha256" in file.digests}
    if len(names) != 1 or len(hashes) > 1:
        return None
    address, file = files[0]
    if parse_wheel_filename(file.filename)[1] != wheel.version:
        return None
    return _fetch(address, file, folder)


def _files_of(wheel: Wheel) -> list[tuple[str, File]]:
    """List the files on offer for a wheel's version, platform and Python. 2.1+cpu is a 2.1."""
    wanted = (str(wheel.version), wheel.platform, wheel.python)
    files = []
    for address, file in offered(wheel.package):
        for found in summarise(wheel.package, [file]):
            if (found.version.public, found.platform, found.python) == wanted:
                files.append((address, file))
    return files


def _fetch(address: str, file: File, folder: Path) -> Path:
    path = folder / Path(file.filename).name
    known = file.digests.keys() & _HASHES
    digests = {kind: hashlib.new(kind) for kind in known}
    with path.open("wb") as target:
        for chunk in _chunks_of(address, file):
            target.write(chunk)
            for digest in digests.values():
                digest.update(chunk)
    if any(digest.hexdigest() != file.digests[kind].lower() for kind, digest in digests.items()):
        raise WrongHash(f"{path.name} has not the hash that the index gives: check its source.")
    return path


def _chunks_of(address: str, file: File) -> Iterator[bytes]:
    if local := path_of(file.url):
        with local.open("rb") as source:
            yield from iter(lambda: source.read(_CHUNK), b"")
        return
    with (
        _client(address, Indexes.configured()) as client,
        client.s.get(file.url, stream=True, timeout=_DOWNLOAD_TIMEOUT) as answer,
    ):
        answer.raise_for_status()
        yield from answer.iter_content(_CHUNK)


def fetch_wheels(packages: Iterable[str]) -> list[Wheel]:
    """List the wheels that are on offer, without those that their makers have withdrawn."""
    wheels: list[Wheel] = []
    for package in packages:
        files = [file for _, file in offered(package)]
        yanked = {file.filename for file in files if file.is_yanked}  # a copy may not know
        wheels += summarise(package, (file for file in files if file.filename not in yanked))
    return [wheel for wheel in wheels if (wheel.requirement, wheel.platform) not in _UNINSTALLABLE]


def versions_of(
    package: str, python: str, indexes: Indexes | None = None
) -> dict[Version, date | None]:
    """List the versions with a wheel for this Python and machine, and their dates.

    A package that never had one is pure Python, as a rule, and its source archives count.
    """
    usable = {
        *tags.cpython_tags(Version(python).release),
        *tags.compatible_tags(Version(python).release),
    }
    of_wheels: dict[Version, date | None] = {}
    of_sources: dict[Version, date | None] = {}
    for _, file in offered(package, indexes):
        is_a_wheel = file.filename.endswith(".whl")
        with contextlib.suppress(ValueError):  # a name or a range that is no longer valid
            fits = not is_a_wheel or not usable.isdisjoint(parse_wheel_filename(file.filename)[3])
            if (
                fits
                and not file.is_yanked
                and f"{python}.99" in SpecifierSet(file.requires_python or "")
            ):
                uploaded = file.upload_time and file.upload_time.date()
                version = Version(file.version or "")
                found = of_wheels if is_a_wheel else of_sources
                found[version] = found.get(version) or uploaded
    return of_wheels or of_sources


def summarise(package: str, files: Iterable[File]) -> Iterator[Wheel]:
    """Fold a project's files into one entry for each version and platform."""
    found: dict[tuple[Version, str], dict[str, File]] = defaultdict(dict)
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
                    by_python = found[version, platform]
                    if file.upload_time or f"3.{python[1]}" not in by_python:  # dated ones win
                        by_python[f"3.{python[1]}"] = file
    for (version, platform), by_python in sorted(found.items()):
        pythons = tuple(sorted(by_python, key=Version))
        file = by_python[choose_python(version, pythons)]
        uploaded = file.upload_time.date() if file.upload_time else None
        yield Wheel(version, package, platform, pythons, uploaded, file.size)
