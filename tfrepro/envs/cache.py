"""The cache of built things: environments, Pythons and CUDA toolkits.

Each is an *entry*: a folder that is built in place, since neither virtual environments nor conda
prefixes can be moved. Its manifest is written last and atomically, so a folder without one is
debris. Two locks guard an entry. Its builder holds `build`, and all its users share `use`, which
eviction must get alone.

Download caches live inside the folder and go when the build ends. So no file is shared between
entries: an entry's size is all it costs, deleting it frees that much, and damage cannot spread.

A pack has entries of its own, outside the cache. They are never built again or evicted.
"""

import contextlib
import json
import os
import shutil
import time
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfrepro import progress
from tfrepro.envs import inventory
from tfrepro.errors import ToolError, Untestable, describe_os_error
from tfrepro.model.units import format_size, parse_size
from tfrepro.releases import packed
from tfrepro.storage import cache_folder, lock, try_lock, write_atomically

FORMAT = 1
DISK_RESERVE = 2 * 10**9
MANIFEST = "tfrepro.json"
_IMPORTED = "tfrepro-imported"
_DOWNLOADS = ".downloads"

Facts = dict[str, Any]


@dataclass(frozen=True)
class CacheEntry:
    """A finished folder of the cache, as its manifest describes it."""

    folder: Path
    facts: Facts  # what its builder recorded; "needs" names the entries that it stands on
    size: int
    last_used: float

    @property
    def name(self) -> str:
        return self.folder.name


def budget() -> int:
    return parse_size(os.environ.get("TFREPRO_CACHE_SIZE") or "30GB")


def downloads(folder: Path) -> Path:
    """Give the folder in which the installers of a build keep their own caches."""
    return folder / _DOWNLOADS


def find(name: str) -> CacheEntry | None:
    pack = packed.current()
    return _read((pack.folder if pack else cache_folder()) / "envs" / name)


def _read(folder: Path) -> CacheEntry | None:
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_text())
        if manifest["format"] != FORMAT:
            return None
        return CacheEntry(path.parent, manifest["facts"], manifest["size"], path.stat().st_mtime)
    except (OSError, ValueError, KeyError, TypeError):
        return None


def entries() -> list[CacheEntry]:
    """List the finished entries, least recently used first."""
    found = map(_read, cache_folder("envs").iterdir())
    return sorted((entry for entry in found if entry), key=lambda entry: entry.last_used)


def packed_entries() -> list[CacheEntry]:
    pack = packed.current()
    return list(filter(None, map(_read, sorted(pack.folder.glob("envs/*"))))) if pack else []


def acquire(
    name: str,
    build: Callable[[Path], Facts],
    *,
    title: str,
    expected_size: int,
    leases: contextlib.ExitStack,
    is_current: Callable[[CacheEntry], bool] = lambda entry: True,
    needs_network: bool = True,
) -> CacheEntry:
    """Give the entry, built if need be, and keep it from eviction until `leases` closes."""
    if needs_network and (pack := packed.current()):
        return _from_pack(pack, name, title)
    leases.enter_context(lock(f"{name}.use", shared=True))
    folder = cache_folder("envs") / name
    seen = _read(folder)
    if seen and is_current(seen) and inventory.first_change(seen.folder) is None:
        with contextlib.suppress(OSError):
            (seen.folder / MANIFEST).touch()
        return seen
    with lock(f"{name}.build", waiting=f"Waiting for another run to build {title}"):
        if (entry := _read(folder)) and is_current(entry):
            change = inventory.first_change(entry.folder)
            if change is None:
                return entry
            progress.say(f"{title} is damaged ({change}), and is built again")
        return _build(name, build, title, expected_size)


def _from_pack(pack: packed.Pack, name: str, title: str) -> CacheEntry:
    folder = pack.folder / "envs" / name
    if not folder.is_dir():
        raise Untestable(pack.lacks(title[0].upper() + title[1:]))
    entry = _read(folder)
    change = inventory.first_change(folder) if entry else f"{MANIFEST} is lost"
    if change or not entry:
        raise ToolError(
            f"The unpacked {title} is damaged ({change}): delete {pack.folder}, and run again."
        )
    for needed in entry.facts.get("needs", []):
        _from_pack(pack, needed, needed)
    return entry


def _build(name: str, build: Callable[[Path], Facts], title: str, expected_size: int) -> CacheEntry:
    folder = cache_folder("envs") / name
    _delete(folder)
    make_room(expected_size)
    progress.say(f"Building {title}")
    started = time.monotonic()
    try:
        downloads(folder).mkdir(parents=True)
        facts = build(folder)
        shutil.rmtree(downloads(folder), ignore_errors=True)
        inventory.record(folder)
        size = _write_manifest(folder, facts)
    except BaseException as error:
        _delete(folder)
        if isinstance(error, OSError):
            raise ToolError(describe_os_error(error)) from error
        raise
    progress.say(f"Built {title} in {time.monotonic() - started:.0f} s ({format_size(size)})")
    shrink_to(budget())  # the expected size was only a guess
    return CacheEntry(folder, facts, size, time.time())


def has_bytecode(entry: CacheEntry) -> bool:
    return (entry.folder / _IMPORTED).exists()


def count_bytecode(imported: Iterable[CacheEntry]) -> None:
    """Add the bytecode that the first import wrote to the size of these entries."""
    for entry in imported:
        if not has_bytecode(entry):
            _write_manifest(entry.folder, entry.facts)
            (entry.folder / _IMPORTED).touch()


def measure_again(folder: Path) -> None:
    """Bring the recorded size of an entry up to date, if the folder is an entry."""
    if entry := _read(folder):
        _write_manifest(folder, entry.facts)


def _write_manifest(folder: Path, facts: Facts) -> int:
    size = inventory.disk_usage(folder)
    write_atomically(folder / MANIFEST, render_manifest(facts, size))
    return size


def render_manifest(facts: Facts, size: int) -> str:
    return json.dumps({"format": FORMAT, "facts": facts, "size": size}, indent=1)


def make_room(size: int) -> None:
    """Evict until `size` more bytes fit in the budget and leave the disk its reserve."""
    sweep_debris()
    shrink_to(budget() - size)

    def shortfall() -> int:
        return size + DISK_RESERVE - shutil.disk_usage(cache_folder()).free

    # Evicting is no use if even an empty cache would not do.
    if 0 < shortfall() <= used():
        _evict_while(lambda: shortfall() > 0)
    if shortfall() > 0:
        raise ToolError(
            f"The disk of {cache_folder()} is too full to build here: free "
            f"{format_size(shortfall())}, or point TFREPRO_CACHE at another disk."
        )


def used() -> int:
    return sum(entry.size for entry in entries())


def shrink_to(size: int) -> list[CacheEntry]:
    """Evict the least recently used entries. Those in use stay, even over `size`."""
    return _evict_while(lambda: used() > size)


def prune(*, releases: Container[str] | None = None, keep: int = 0) -> list[CacheEntry]:
    """Evict the entries of these releases, or of all, until only `keep` bytes are left."""
    sweep_debris()
    return _evict_while(lambda: used() > keep, releases)


def _evict_while(
    crowded: Callable[[], bool], releases: Container[str] | None = None
) -> list[CacheEntry]:
    evicted = []
    while crowded():
        present = entries()
        needed = set()
        for entry in present:
            needed.update(entry.facts.get("needs", []))
        for entry in present:
            wanted = releases is None or entry.facts.get("release", "") in releases
            if wanted and entry.name not in needed and _remove_if_unused(entry.folder):
                progress.say(f"Removed {entry.name} ({format_size(entry.size)})")
                evicted.append(entry)
                break
        else:
            break
    return evicted


def sweep_debris() -> None:
    """Delete what killed builds left behind."""
    for folder in cache_folder("envs").iterdir():
        if not _read(folder):
            _remove_if_unused(folder, only_debris=True)


def _remove_if_unused(folder: Path, *, only_debris: bool = False) -> bool:
    alone = try_lock(f"{folder.name}.use")
    if alone is None:
        return False
    with alone:
        if not (only_debris and _read(folder)):  # its build may have ended just now
            _delete(folder)
    return not folder.exists()


def _delete(folder: Path) -> None:
    with contextlib.suppress(OSError):
        (folder / MANIFEST).unlink()  # first, so that an interrupted deletion leaves debris
    shutil.rmtree(folder, ignore_errors=True)
