"""A quick look at a folder and those below it. It is cheap to repeat, and bounded."""

import contextlib
import functools
import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from tfrepro.source.project import MARKERS_OF_TOOLING, TOOLING


@dataclass
class Listing:
    """What one folder held when it was looked at."""

    path: str
    state: object  # it changes with the folder's entries
    folders: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)
    is_tooling: bool = False  # a virtual environment or a cache


def survey(top: Path, first: Collection[str], most: int) -> dict[Path, Listing]:
    """List up to `most` folders, the outer ones first, beginning with the entries in `first`."""
    found = _earlier_survey(top, frozenset(first), most)
    if not found or any(_state_of(listing.path) != listing.state for listing in found[0].values()):
        found[:] = [_walk(top, first, most)]
    return found[0]


@functools.lru_cache(maxsize=32)
def _earlier_survey(*_key: object) -> list[dict[Path, Listing]]:
    """Give the slot in which the last survey of this kind is kept."""
    return []


def _walk(top: Path, first: Collection[str], most: int) -> dict[Path, Listing]:
    found, first = {top: _listing(top)}, set(first)
    for wanted in (True, False):
        folders = [top / name for name in _to_enter(found[top]) if (name in first) == wanted]
        for folder in folders:  # it grows meanwhile
            if len(found) >= most:
                break
            listing = _listing(folder)
            if not listing.is_tooling:
                found[folder] = listing
                folders += [folder / name for name in _to_enter(listing)[: most - len(found)]]
    return found


def _to_enter(listing: Listing) -> list[str]:
    return [name for name in listing.folders if name == "__pycache__" or name not in TOOLING]


def _state_of(folder: str) -> object:
    try:
        facts = os.stat(folder)
    except OSError:
        return None
    return facts.st_ino, facts.st_ctime_ns, facts.st_size


def _listing(folder: Path) -> Listing:
    listing = Listing(str(folder), _state_of(str(folder)))
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            listing.is_tooling |= entry.name in MARKERS_OF_TOOLING
            if entry.name.startswith("."):
                listing.hidden.append(entry.name)
            elif entry.is_symlink():
                listing.links.append(entry.name)
            elif entry.is_dir():
                listing.folders.append(entry.name)
    listing.folders.sort()
    return listing
