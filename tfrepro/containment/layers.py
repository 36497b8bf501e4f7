"""The host's side of one process's overlays: what they start with, and what was written."""

import os
import platform
import re
import stat
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

# An overlay marks a folder that was replaced, which a tmpfs cannot hold before Linux 6.6.
_TMPFS_SERVES = tuple(map(int, re.findall(r"\d+", platform.release())[:2])) >= (6, 6)


class Layers:
    """The overlays that take a process's writes, and the folder that stores them."""

    def __init__(self, scratch: Path, on_disk: Iterable[Path], in_memory: Iterable[Path]) -> None:
        """Plan the layers. One in memory is quicker to remove, but small and not seen here."""
        self.store = Path(tempfile.mkdtemp(dir=scratch))
        self.tmp = self.store / "tmp"  # of a sealed process
        self.places: dict[Path, str] = {}  # each with the folder of the store that has its changes
        for place in sorted(on_disk):  # an outer one first, which then serves those inside it
            if not self.upper(place):
                self.places[place] = str(len(self.places))
        for place in in_memory:
            if not self.upper(place):
                number = len(self.places)
                self.places[place] = f"memory/{number}" if _TMPFS_SERVES else str(number)

    def upper(self, path: Path) -> Path | None:
        """Say where the layers keep their version of a path."""
        for place in (path, *path.parents):
            if place in self.places:
                return self.store / self.places[place] / path.relative_to(place)
        return None

    def own(self, folder: Path) -> Path:
        """Give the layer its version of a folder, in which files can be put beforehand."""
        upper = self.upper(folder)
        assert upper, f"{folder} has no layer"
        if not upper.exists():
            if folder not in self.places:
                self.own(folder.parent)
            upper.mkdir()
            upper.chmod(stat.S_IMODE(folder.stat().st_mode) | stat.S_IRWXU)
        return upper

    def make_reachable(self, folder: Path) -> None:
        """Copy the folders above a write, as an overlay copies none of another user or group."""
        below_a_place = filter(self.upper, (folder, *folder.parents))
        owners = {(facts.st_uid, facts.st_gid) for facts in map(os.stat, [*below_a_place][:-1])}
        if owners - {(os.geteuid(), os.getegid())}:
            self.own(folder)

    def hide(self, path: Path) -> None:
        whiteout = self.own(path.parent) / path.name
        if not os.path.lexists(whiteout):
            os.mknod(whiteout, stat.S_IFCHR, 0)

    def written(self) -> Iterator[tuple[Path, Path]]:
        """Give each file in the layers on disk: where it was written, and where it lies."""
        for place, folder in (*self.places.items(), (Path("/tmp"), self.tmp.name)):
            for file in files_below(self.store / folder):
                yield place / file.relative_to(self.store / folder), file

    def damaged(self) -> Iterator[Path]:
        """Give the paths that exist, and that the layers on disk hide or replace."""
        for place, folder in self.places.items():
            for parent, _, names in os.walk(self.store / folder):
                below = place / os.path.relpath(parent, self.store / folder)
                paths = [below] if _replaces_a_folder(parent) else [below / name for name in names]
                yield from filter(os.path.lexists, paths)


def _replaces_a_folder(upper: str) -> bool:
    try:
        return os.getxattr(upper, "user.overlay.opaque") == b"y"
    except OSError:
        return False


def files_below(folder: Path) -> Iterator[Path]:
    """Give the regular files, and follow no link."""
    if folder.is_symlink():
        return
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            if path.is_file() and not path.is_symlink():
                yield path
