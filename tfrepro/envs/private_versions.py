"""Finds the versions to which a release's day cannot apply.

uv leaves out every file without an upload time, and most private indexes give none. An old public
package of the same name would then be taken for the user's own. But an index that only copies
public packages has no times either, and must not undo the dates. So a version is private if no
public index dates it, or if two indexes have the name and no version in common. The default index
counts as public, and so does any other that has TensorFlow.
"""

import contextlib
import itertools
from datetime import date

from packaging.version import InvalidVersion, Version

from tfrepro.releases.settings import Indexes

Listing = dict[Version, date | None]


class PrivateVersions:
    """What the user's indexes list of each package, read once."""

    def __init__(self, indexes: Indexes) -> None:
        self._indexes = indexes
        self._listings: dict[tuple[str, str], Listing] = {}
        self._default_has_dates = False  # once that is seen, most of its pages need no reading

    def is_on_a_further_index(self, package: str) -> bool:
        return any(self._listing(address, package) for address in self._indexes.further)

    def limits(self, package: str, chosen: str, day: date) -> list[str] | None:
        """Give the constraints that replace the day, or None if no private version is as new."""
        if self._default_has_dates and not self.is_on_a_further_index(package):
            return None
        default = self._listing(self._indexes.default, package)
        self._default_has_dates |= any(default.values())
        further = (self._public_dates(address, package) for address in self._indexes.further)
        listings = list(filter(None, [*further, default]))
        if len(listings) > 1 and all(
            one.keys().isdisjoint(other) for one, other in itertools.combinations(listings, 2)
        ):
            return []
        dates: dict[Version, date] = {}
        for listing in listings:
            dates.update({version: when for version, when in listing.items() if when})
        undated = {version for listing in listings for version in listing} - dates.keys()
        if listings and not any(version >= Version(Version(chosen).public) for version in undated):
            return None
        return [f"{package}!={version}" for version, when in dates.items() if when > day]

    def _public_dates(self, address: str, package: str) -> Listing:
        listing = self._listing(address, package)
        is_public = any(listing.values()) and self._listing(address, "tensorflow")
        return listing if is_public else dict.fromkeys(listing)

    def _listing(self, address: str | None, package: str) -> Listing:
        from tfrepro.releases import index  # slow to import, and seldom needed

        address = address or index.default_of(self._indexes)
        if (address, package) not in self._listings:
            listing: Listing = {}
            with contextlib.suppress(index.Refused):
                for file in index.files_in_index(address, package, self._indexes):
                    with contextlib.suppress(InvalidVersion):
                        version = Version(Version(file.version or "").public)  # 2.1+cpu is 2.1
                        uploaded = file.upload_time and file.upload_time.date()
                        listing[version] = listing.get(version) or uploaded
            self._listings[address, package] = listing
        return self._listings[address, package]
