"""A trial's scratch folder: a copy of the script's own, to read and write freely."""

import contextlib
import fnmatch
import os
import shutil
import stat
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfrepro.model import Symptom
from tfrepro.source.script import Source

# A folder of this name is a source checkout, and not what is to be tested.
_LEFT_OUT = ("__pycache__", "keras", "numpy", "tensorflow")
_LONGEST_SOURCE = 10**7


@dataclass
class _Allowance:
    """How much may still be copied. Whatever goes beyond it is linked."""

    entries: int
    size: int


def named_entries(source: Source, folder: Path) -> list[str]:
    """The names in the folder that the script, or a module beside it, may mention."""
    names = [] if source.alone else _listing(folder)
    matching = (fnmatch.filter(names, each) for each in source.mentions if {*each} & {*"*?["})
    return sorted(source.mentions.intersection(names).union(*matching))


def _listing(folder: Path) -> list[str]:
    with contextlib.suppress(OSError):
        names = sorted(os.listdir(folder))
        return [name for name in names if not (name in _LEFT_OUT and (folder / name).is_dir())]
    return []


class Workspace:
    python_flags: Sequence[str] = ()
    modules: frozenset[str] = frozenset()  # of its own, which a worker must not have imported

    def __init__(
        self, root: Path, source: Source, data: Iterable[Path], *, sandbox: bool, name: str = "work"
    ) -> None:
        self.root, self.source = root, source
        self.work, self.tmp, self.home = root / name, root / ".tmp", root / ".home"
        self.script = self.work / source.path.name
        self.origin = source.path.parent.resolve()
        self.linked: list[Path] = []  # the user's own files and folders, which a sandbox must show
        self._sandbox = sandbox
        self._copies: list[tuple[Path, str]] = []  # each with the name that `inputs` gives it
        self._sources = {self.script: source}
        for folder in (self.work, self.tmp, self.home):
            folder.mkdir()
        for path in data:
            copy = shutil.copytree if path.is_dir() else shutil.copy
            copy(path, self.work / (path.name if path.name.strip(".") else path.resolve().name))
        self._fill()

    def _fill(self) -> None:
        self.script.write_bytes(self.source.content)
        mark_unread(self.script)
        if not self.source.alone:
            self._copy_the_folder()

    def can_fork(self, variables: Mapping[str, str]) -> bool:
        return self.source.can_fork(variables)

    def variables(self, given: Mapping[str, str]) -> dict[str, str]:
        """What a trial here needs on top of the variables that it is given."""
        return {}

    def judged(self, symptom: Symptom) -> Symptom:
        """Take away an excuse that does not hold here."""
        return symptom

    def _copy_the_folder(self) -> None:
        named, allowance = named_entries(self.source, self.origin), _Allowance(50_000, 500 * 10**6)
        for name in named:
            self._copy(self.origin / name, self.work / name, name, allowance)
        if ".." in self.source.mentions and not self._sandbox:
            for name in named_entries(self.source, self.origin.parent):
                self._copy(self.origin.parent / name, self.root / name, f"../{name}", allowance)
        if not (self._sandbox and Path.home().is_relative_to(self.origin)):
            allowance = _Allowance(100, 10 * 10**6)  # each trial pays for these
            for name in sorted(_listing(self.origin), key=lambda n: len(_listing(self.origin / n))):
                self._copy(self.origin / name, self.work / name, name, allowance)

    def _copy(self, origin: Path, copy: Path, name: str, allowance: _Allowance) -> None:
        is_hidden = origin.name.startswith(".")
        if os.path.lexists(copy) or origin == self.root.parent or (is_hidden and self._sandbox):
            return
        with contextlib.suppress(FileNotFoundError, PermissionError):
            is_tooling = is_hidden or os.path.exists(origin / "pyvenv.cfg")
            is_tooling &= origin.name not in self.source.mentions
            allowance.entries -= 1
            has_room = allowance.entries > 0
            if origin.is_file() and has_room and origin.stat().st_size <= allowance.size:
                allowance.size -= origin.stat().st_size
                shutil.copy2(origin, copy)
            elif origin.is_dir() and not is_tooling and len(os.listdir(origin)) < allowance.entries:
                copy.mkdir()
                for child in set(os.listdir(origin)) - {"__pycache__"}:
                    self._copy(origin / child, copy / child, name, allowance)
            else:
                copy.symlink_to(origin)
                self.linked.append(origin)
            mark_unread(copy)
            self._copies.append((copy, name))

    def inputs(self) -> tuple[str, ...]:
        """The entries of the script's folder that were read. All, where the disk does not tell."""
        tells = was_read(self.script)
        return tuple(sorted({name for copy, name in self._copies if not tells or was_read(copy)}))

    def user_source(self, file: str) -> tuple[str, Source] | None:
        """The name and the code of a file in a traceback, if it is the user's and no library's."""
        path = Path(os.path.normpath(self.work / file))
        home = next((each for each in (self.root, self.origin) if path.is_relative_to(each)), None)
        is_library = {"site-packages", "dist-packages", ".tmp", ".site"} & set(path.parts)
        if home is None or is_library or (home == self.origin and "/lib/python" in file):
            return None
        if path not in self._sources:
            try:
                self._sources[path] = Source(path, self._read(path).replace(b"\0", b""))
            except OSError:
                return None
        return os.path.relpath(path, self.work if home == self.root else home), self._sources[path]

    def _read(self, path: Path) -> bytes:
        """A sandboxed trial names the path, and may have put a link or a pipe there."""
        if not self._sandbox:
            return path.read_bytes()
        links = (each for each in self.linked if not Path.home().is_relative_to(each))
        shown = [self.root, *(each.resolve() for each in links)]
        descriptor = os.open(path, os.O_PATH)  # judge what was found: the trial may still run
        try:
            found, facts = Path(f"/proc/self/fd/{descriptor}"), os.fstat(descriptor)
            is_source = stat.S_ISREG(facts.st_mode) and facts.st_size <= _LONGEST_SOURCE
            if not is_source or not any(map(found.readlink().is_relative_to, shown)):
                raise PermissionError(f"{path} is no source file that the trial could read")
            with found.open("rb") as file:
                return file.read(_LONGEST_SOURCE)
        finally:
            os.close(descriptor)

    def as_seen_outside(self, text: str) -> str:
        """Name the user's files as they would, and not by their copies."""
        folder = self.source.path.parent
        return text.replace(f"{self.work}/", "" if folder == Path() else f"{folder}/")


def mark_unread(path: Path) -> None:
    """The kernel sets the access time at the next read, also at one by TensorFlow's C++."""
    os.utime(path, ns=(0, path.lstat().st_mtime_ns), follow_symlinks=False)


def was_read(path: Path) -> bool:
    try:
        return path.lstat().st_atime_ns > 0
    except OSError:
        return True  # the script has moved or removed it
