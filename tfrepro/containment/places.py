"""The places of this machine that an overlay can cover: folders with no mount below them."""

import contextlib
import functools
import os
import re
from dataclasses import dataclass
from pathlib import Path

# Nothing that a script writes belongs there, and programs start quicker without an overlay.
_SYSTEM = re.compile(r"bin|boot|dev|etc|lib\w*|lost\+found|nix|proc|run|sbin|snap|sys|usr|var")
# These are known to take an overlay, and never wait for a server.
LOCAL = ("btrfs", "ext2", "ext3", "ext4", "tmpfs", "xfs")
_MOST_PLACES = 24


@dataclass(frozen=True)
class Mount:
    """A mounted file system."""

    point: Path
    kind: str
    is_writable: bool


def parse_mounts(table: bytes) -> dict[Path, Mount]:
    """Read /proc/self/mountinfo. Of two mounts at one point, the later covers the earlier."""
    mounts = {}
    for line in table.splitlines():
        fields = line.split(b" ")
        spelled = re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), fields[4])
        point, kind = Path(os.fsdecode(spelled)), os.fsdecode(fields[fields.index(b"-") + 1])
        mounts[point] = Mount(point, kind, fields[5].startswith(b"rw"))
    return mounts


@functools.cache
def _mounts() -> dict[Path, Mount]:
    return parse_mounts(Path("/proc/self/mountinfo").read_bytes())


@functools.cache
def _above_a_mount() -> set[Path]:
    return {Path("/"), *(parent for point in _mounts() for parent in point.parents)}


def mount_of(path: Path) -> Mount:
    holders = (_mounts()[folder] for folder in (path, *path.parents) if folder in _mounts())
    return next(holders, Mount(Path("/"), "unknown", is_writable=True))


@functools.lru_cache(maxsize=1024)
def place_of(folder: Path) -> Path | None:
    """Find the widest place that holds a folder, so that `..` leads into the same overlay."""
    inwards = (*reversed(folder.parents), folder)
    return next((place for place in inwards if place not in _above_a_mount()), None)


@functools.cache
def other_places() -> list[Path]:
    """List where else a script may write by an absolute path, the outermost first."""
    folders = [path for path in _folders_in(Path("/")) if not _SYSTEM.fullmatch(path.name)]
    folders += filter(Path.is_dir, [Path("/var/tmp")])
    places = []
    for folder in folders:  # it grows meanwhile
        mount = mount_of(folder)
        if mount.kind not in (*LOCAL, "overlay", "zfs"):
            continue
        if folder in _above_a_mount():
            folders += _folders_in(folder)
        elif mount.is_writable and (os.access(folder, os.W_OK) or _folders_in(folder)):
            places.append(folder)
    return places[:_MOST_PLACES]


def _folders_in(folder: Path) -> list[Path]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return sorted(Path(entry) for entry in entries if entry.is_dir(follow_symlinks=False))
    return []
