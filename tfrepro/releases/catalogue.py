"""The list of releases: a shipped table, topped up from the index at most once a day."""

import functools
import time
from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from pathlib import Path

from packaging.version import Version

from tfrepro.releases import packed
from tfrepro.releases.release import Release, Wheel
from tfrepro.storage import cache_folder, write_atomically

SHIPPED = Path(__file__).with_name("catalogue.tsv")
_HEADER = "version\tpackage\tplatform\tpythons\tuploaded\tbytes"
_DAY = 24 * 3600


def shipped() -> list[Release]:
    return _group(_shipped_wheels())


def known() -> list[Release]:
    """List every release heard of so far, oldest version first, with no network."""
    try:
        return list(_shipped_and(_fetched_path().read_text()))
    except (OSError, ValueError):
        return list(_shipped_and(""))


@functools.lru_cache(maxsize=1)
def _shipped_and(table: str) -> list[Release]:
    # Shipped rows win, since a mirror's dates may be those of its own copies.
    return _group([*parse(table), *_shipped_wheels()])


def refresh(*, max_age: float = _DAY) -> None:
    """Ask the index for newer releases and nightlies, unless that was done lately."""
    path = _fetched_path()
    if path.exists() and time.time() - path.stat().st_mtime < max_age:
        return
    from tfrepro.releases import index  # slow to import, and seldom needed

    wheels = index.fetch_wheels(index.STABLE_PACKAGES + index.NIGHTLY_PACKAGES)
    have = {release.version for release in shipped()}
    write_atomically(path, render(wheel for wheel in wheels if wheel.version not in have))


def parse(table: str) -> list[Wheel]:
    wheels = []
    for row in table.splitlines()[1:]:
        version, package, platform, pythons, uploaded, size = row.split("\t")
        day = date.fromisoformat(uploaded) if uploaded else None
        count = int(size) if size else None
        wheels.append(
            Wheel(Version(version), package, platform, tuple(pythons.split()), day, count)
        )
    return wheels


def render(wheels: Iterable[Wheel]) -> str:
    rows = [
        f"{wheel.version}\t{wheel.package}\t{wheel.platform}\t{' '.join(wheel.pythons)}"
        f"\t{wheel.uploaded or ''}\t{wheel.size or ''}"
        for wheel in sorted(
            wheels, key=lambda wheel: (wheel.version, wheel.package, wheel.platform)
        )
    ]
    return "\n".join([_HEADER, *rows, ""])


@functools.cache
def _shipped_wheels() -> list[Wheel]:
    return parse(SHIPPED.read_text())


def _fetched_path() -> Path:
    if pack := packed.current():
        return pack.folder / packed.CATALOGUE
    return cache_folder() / "catalogue-1.tsv"


def _group(wheels: Iterable[Wheel]) -> list[Release]:
    by_version: dict[Version, dict[tuple[str, str], Wheel]] = defaultdict(dict)
    for wheel in wheels:
        by_version[wheel.version][wheel.package, wheel.platform] = wheel
    return sorted(Release(version, tuple(found.values())) for version, found in by_version.items())
