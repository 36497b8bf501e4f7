"""A stand-in for the user's files, where no overlay can cover them: small copies, and links.

A link is safe where the kernel refuses a write through it. Under Landlock the host sees such a
write coming, and puts a copy in the link's place. A shadow can be restored for the next trial.
"""

import contextlib
import os
import shutil
import stat
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from tfrepro.containment.layers import files_below
from tfrepro.source.project import MARKERS_OF_TOOLING, TOOLING
from tfrepro.worker.system import remove_tree

_Stamp = tuple[int, ...] | None


@dataclass
class CopyAllowance:
    """How much may still be made. A folder or a file that goes beyond it is linked."""

    entries: int
    copies: int
    size: int


class Shadow:
    """A tree of copies and links that mirrors the user's files."""

    def __init__(self, root: Path, through: Collection[Path], *, sealed: bool) -> None:
        """Start a tree with each path's twin below `root`. Those in `through` are always linked."""
        self.root = root
        self._files = root / "files"
        self._through, self._sealed = through, sealed
        self._links: dict[str, str] = {}  # from a twin to its target
        self._copies: dict[Path, _Stamp] = {}  # each twin as it was made
        self._folders: dict[Path, tuple[_Stamp, set[str]]] = {}  # likewise, with its names
        self.folders_with_copies: dict[str, Path] = {}  # from a twin to its origin
        self._origins: dict[Path, _Stamp] = {}  # of those that must not change meanwhile

    def twin(self, path: Path) -> Path:
        return self._files / path.relative_to("/")

    @property
    def linked(self) -> list[Path]:
        """The user's own files and folders to which it leads."""
        targets = map(Path, self._links.values())
        return [target for target in targets if not target.is_relative_to(self.root)]

    def open_up(self, folder: Path) -> None:
        """Make an empty twin of a folder, and of those above it."""
        for twin in map(self.twin, (*reversed(folder.parents), folder)):
            if twin not in self._folders:
                if self._links.pop(str(twin), None):
                    twin.unlink()
                twin.mkdir()
                self._folders[twin] = (None, set())

    def fill(self, folder: Path, names: Collection[str], allowance: CopyAllowance) -> None:
        """Give twins to these entries of an opened folder, and to what they hold, breadth first."""
        origins = [folder / name for name in names if not os.path.lexists(self.twin(folder / name))]
        for origin in origins:  # it grows meanwhile
            is_withheld = self._sealed and origin.name.startswith(".")
            if origin.name != "__pycache__" and not is_withheld:
                with contextlib.suppress(FileNotFoundError, PermissionError):
                    origins += self._add(origin, folder, allowance)

    def _add(self, origin: Path, top: Path, allowance: CopyAllowance) -> list[Path]:
        """Make one twin, and give the entries that are still to be made in it."""
        twin, facts = self.twin(origin), origin.lstat()
        if stat.S_ISLNK(facts.st_mode) and origin.resolve().is_relative_to(top):
            self._link(twin, self.twin(origin.resolve()))
        elif stat.S_ISLNK(facts.st_mode) and self._sealed:
            pass  # it leads out of what a stranger may read
        elif origin in self._through:
            self._link(twin, origin)
        elif (
            stat.S_ISDIR(facts.st_mode) and (names := self._fitting(origin, allowance)) is not None
        ):
            twin.mkdir()
            self._folders[twin] = (None, set())
            self.depend_on(origin)
            return [origin / name for name in names]
        elif stat.S_ISREG(facts.st_mode) and self._is_worth_a_copy(origin, facts, allowance):
            self._copy(origin)
        else:
            self._link(twin, origin)
        return []

    def _fitting(self, folder: Path, allowance: CopyAllowance) -> list[str] | None:
        if allowance.entries <= 0 or folder.name in TOOLING or self.root.is_relative_to(folder):
            return None
        names = names_in(folder)
        if len(names) > allowance.entries or not {*names}.isdisjoint(MARKERS_OF_TOOLING):
            return None
        allowance.entries -= len(names)
        return names

    @staticmethod
    def _is_worth_a_copy(file: Path, facts: os.stat_result, allowance: CopyAllowance) -> bool:
        # Code finds its neighbours by `Path(__file__).resolve()`, which a link would lead away.
        is_code = file.suffix == ".py" and allowance.copies > -10_000 and allowance.size > 0
        if not (is_code or (allowance.copies > 0 and facts.st_size <= allowance.size)):
            return False
        allowance.copies -= 1
        allowance.size -= facts.st_size
        return True

    def _link(self, twin: Path, target: Path) -> None:
        os.symlink(target, twin)
        self._links[str(twin)] = str(target)

    def _copy(self, origin: Path) -> None:
        self.depend_on(origin)
        shutil.copy2(origin, self.twin(origin))
        self._copies[self.twin(origin)] = _stamp(self.twin(origin))
        self.folders_with_copies[str(self.twin(origin.parent))] = origin.parent

    def depend_on(self, origin: Path) -> None:
        self._origins[origin] = _stamp(origin)

    def settle(self) -> None:
        """Take what it holds now for the state to which `restore` returns."""
        for folder in self._folders:
            self._remember(folder, set(os.listdir(folder)))

    def _remember(self, folder: Path, names: set[str]) -> None:
        os.utime(folder, ns=(0, 0))  # so that a change shows even within one tick of the clock
        self._folders[folder] = (_stamp(folder), names)

    def make_private(self, link: Path, empties: bool) -> None:
        """Put a copy in the place of a link. That of a folder is filled with links."""
        origin = link.resolve()
        if not link.is_relative_to(self.root) or origin.is_relative_to("/proc"):
            return
        if origin.is_dir():
            link.unlink()
            link.mkdir()
            for name in names_in(origin):
                (link / name).symlink_to(origin / name)
        elif origin.is_file():
            link.unlink()
            link.touch() if empties else shutil.copyfile(origin, link)
            shutil.copystat(origin, link)

    def written(self) -> Iterator[tuple[Path, Path]]:
        """Give each new or changed file: the path that it stands for, and where it lies."""
        for file in files_below(self._files):
            if self._copies.get(file) != _stamp(file):
                yield "/" / file.relative_to(self._files), file

    def damaged(self) -> Iterator[Path]:
        """Give the user's paths whose twins were removed or changed."""
        for parent, _, _ in os.walk(self._files):
            folder = Path(parent)
            origin = "/" / folder.relative_to(self._files)
            names = self._folders[folder][1] if folder in self._folders else names_in(origin)
            for twin in (folder / name for name in names):
                is_changed = twin.is_file() and self._copies.get(twin) != _stamp(twin)
                if not (twin.is_symlink() or (twin.exists() and not is_changed)):
                    yield origin / twin.name

    def restore(self) -> bool:
        """Undo what a trial did. False if the shadow is out of date, or too much is undone."""
        if any(_stamp(origin) != stamp for origin, stamp in self._origins.items()):
            return False
        if not all(folder.is_dir() and not folder.is_symlink() for folder in self._folders):
            return False
        try:
            changed = [
                folder for folder, (was, _) in self._folders.items() if _stamp(folder) != was
            ]
            for folder in changed:
                self._restore_links(folder)
            for twin in [twin for twin, was in self._copies.items() if _stamp(twin) != was]:
                remove(twin)
                self._copy("/" / twin.relative_to(self._files))
                changed.append(twin.parent)
            for folder in changed:
                self._remember(folder, self._folders[folder][1])
        except OSError:
            return False
        return True

    def _restore_links(self, folder: Path) -> None:
        names = self._folders[folder][1]
        for name in set(os.listdir(folder)) - names:
            remove(folder / name)
        for twin in (f"{folder}/{name}" for name in names):
            if twin in self._links and _target_of(twin) != self._links[twin]:
                remove(Path(twin))
                os.symlink(self._links[twin], twin)


def names_in(folder: Path) -> list[str]:
    with contextlib.suppress(OSError):
        return sorted(os.listdir(folder))
    return []


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        remove_tree(str(path))
    else:
        path.unlink(missing_ok=True)


def _target_of(link: str) -> str | None:
    try:
        return os.readlink(link)
    except OSError:
        return None


def _stamp(path: Path) -> _Stamp:
    try:
        facts = os.lstat(path)
    except OSError:
        return None
    return facts.st_ino, facts.st_mode, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns
