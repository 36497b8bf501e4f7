"""Where a script's trials work: what they see of its folder, and what they read and wrote there."""

import contextlib
import filecmp
import fnmatch
import functools
import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from tfrepro.containment import ProcessCell, Rights
from tfrepro.containment.cell import BOOT
from tfrepro.errors import UsageError
from tfrepro.model import Symptom
from tfrepro.source.script import Source
from tfrepro.trials import refusals
from tfrepro.trials.excuses import Advice
from tfrepro.trials.in_place import InPlace, can_run_in_place
from tfrepro.trials.keeping import ELSEWHERE
from tfrepro.trials.reads import Reads
from tfrepro.trials.shadow import names_in
from tfrepro.trials.stand_in import StandIn
from tfrepro.trials.view import Layout, Terms, View

# A package of this name is a source checkout, which would hide the release under test.
_CHECKOUTS = ("keras", "numpy", "tensorflow")
_LIBRARY = re.compile(r"/((site|dist)-packages|\.tmp|\.site|lib/python3[\d.]*)/")
_KERAS_DEFAULTS = {
    "floatx": "float32",
    "epsilon": 1e-7,
    "backend": "tensorflow",
    "image_data_format": "channels_last",
}


def named_entries(source: Source, folder: Path) -> list[str]:
    """Give the names in the folder that the script, or a module beside it, may mention."""
    if source.alone:
        return []
    patterns = [mention for mention in source.mentions if {*mention} & {*"*?["}]
    names = names_in(folder) if patterns else []
    named = {name for pattern in patterns for name in fnmatch.filter(names, pattern)}
    named |= {name for name in source.mentions - {".."} if os.path.lexists(f"{folder}/{name}")}
    checkouts = {path.parent.name for path in _checkouts_in(folder)}
    return sorted(named - checkouts - {"__pycache__"})


def _checkouts_in(folder: Path) -> list[Path]:
    packages = (Path(name, "__init__.py") for name in _CHECKOUTS)
    return [path for path in packages if os.path.exists(folder / path)]


def _require_a_private_place(layout: Layout, terms: Terms) -> None:
    for name in (*map(str, layout.files), *(path.name for path in terms.data)):
        if layout.folder and any(map((layout.folder / name).is_relative_to, terms.through)):
            raise UsageError(
                f"--writable covers {layout.folder / name}, of which the trial needs a version of "
                "its own: name the folders inside that are to be written."
            )


class Workspace:
    """The place where one script's trials work."""

    python_flags: tuple[str, ...] = ()
    modules: frozenset[str] = frozenset()  # of its own, which a worker must not have imported

    def __init__(self, source: Source, terms: Terms) -> None:
        self.source, self.terms = source, terms
        self.origin = source.path.parent.resolve()
        self._layout = layout = self._lay_out()
        _require_a_private_place(layout, terms)
        kind = InPlace if can_run_in_place(layout, terms) else StandIn
        self._view: View = kind(layout, terms)
        self.work, self.home, self.tmp = self._view.work, self._view.home, self._view.tmp
        self.script = self.work / source.path.name
        self._sources = {self.script: source}
        self._read: set[Path] = set()
        self._watched: set[Path] = set()

    def _lay_out(self) -> Layout:
        source, name = self.source, Path(self.source.path.name)
        if source.alone:
            return Layout(folder=None, files={name: source.content})
        named = named_entries(source, self.origin)
        above = named_entries(source, self.origin.parent) if ".." in source.mentions else []
        is_withheld = self.terms.sealed and (name.match(".*") or source.path.is_symlink())
        is_shown = source.is_as_saved and not is_withheld
        return Layout(
            folder=self.origin,
            named=[*named, str(name)] if is_shown else named,
            named_above=above,
            files={} if is_shown else {name: source.content},
            hidden=_checkouts_in(self.origin),
        )

    def close(self) -> None:
        self._view.close()

    def cell(self, rights: Rights) -> contextlib.AbstractContextManager[ProcessCell]:
        """Plan the cell of one trial, which has these rights besides those to its folder."""
        return self._view.cell(replace(rights, writable=[*rights.writable, *self.terms.through]))

    def can_fork(self, variables: Mapping[str, str]) -> bool:
        return self.source.can_fork(variables) and self._has_plain_keras()

    def _has_plain_keras(self) -> bool:
        """Say whether the user's keras.json leaves the defaults as they are.

        Keras reads its settings as it is imported, and a worker has not read the user's.
        """
        with contextlib.suppress(OSError, ValueError, AttributeError):
            settings = json.loads((self.home / ".keras/keras.json").read_bytes())
            return all(
                settings.get(name, usual) == usual for name, usual in _KERAS_DEFAULTS.items()
            )
        return True

    def variables(self, given: Mapping[str, str]) -> dict[str, str]:
        """Give what a trial here needs on top of the variables that it is given."""
        return {}

    @property
    def advice(self) -> Advice:
        """The words in which a failure here is excused."""
        return Advice()

    def judged(self, symptom: Symptom) -> Symptom:
        """Excuse a failure that the containment has caused."""
        return refusals.excused(symptom, self)

    @contextlib.contextmanager
    def noting_reads(self, pid: int) -> Iterator[None]:
        """Note what the trial that this process runs opens inside the block."""
        if self.terms.shared or not self._layout.folder:
            yield
            return
        reads = Reads(self._view.folders_to_watch(pid))
        try:
            yield
            self._read |= {path for path in reads.take() if path.is_relative_to(self.origin)}
            self._watched = reads.watched
        finally:
            self.terms.scratch.later(reads.close)

    def inputs(self) -> tuple[str, ...]:
        """List the entries of its folder that the script read, or named and may have read."""
        read = {path.relative_to(self.origin).parts[0] for path in self._read}
        read |= {name for name in self._layout.named if not self._saw_all_of(self.origin / name)}
        read |= {f"../{name}" for name in self._layout.named_above}
        read -= {self.script.name, "__pycache__"}
        return tuple(sorted(name for name in read if os.path.lexists(self.origin / name)))

    def _saw_all_of(self, entry: Path) -> bool:
        is_crowded = len(self._watched) >= self._layout.most_folders
        if entry.is_symlink() or (entry.is_dir() and is_crowded):
            return False
        return (entry if entry.is_dir() else entry.parent) in self._watched

    def written(self) -> Iterator[tuple[Path, Path]]:
        """Give each file that the last trial left, with its name from the folder on."""
        folder = self._layout.folder or Path(self.with_real_paths(str(self.work)))
        for path, file in self._view.written():
            if path.is_relative_to(self.tmp):
                path = "/tmp" / path.relative_to(self.tmp)
            if "__pycache__" in path.parts or path.name.startswith("__autograph_generated"):
                continue
            if not path.is_relative_to(folder):
                yield ELSEWHERE / path.relative_to("/"), file
            elif not self._was_put(name := path.relative_to(folder), file):
                yield name, file

    def damaged(self) -> set[Path]:
        """Give the user's files and folders that the last trial would have removed or changed."""
        return set(self._view.damaged()) - {self.origin / name for name in self._layout.files}

    def _was_put(self, name: Path, file: Path) -> bool:
        """Say whether the host put it there, and it is unchanged."""
        if name in self._layout.files:
            return file.read_bytes() == self._layout.files[name]
        given = (path.parent / name for path in self.terms.data if path.name == name.parts[0])
        return any(path.is_file() and filecmp.cmp(path, file, shallow=False) for path in given)

    def user_source(self, file: str) -> tuple[str, Source] | None:
        """Give the name and the code of a file in a traceback, if it is the user's own."""
        path = Path(os.path.normpath(self.work / file))
        top = next(filter(path.is_relative_to, self._tops), None)
        if top is None or (path.is_relative_to(BOOT.parent) and path != self.script):
            return None
        if _LIBRARY.search(str(path).removeprefix(str(top))):
            return None
        if path not in self._sources:
            try:
                self._sources[path] = Source(path, self._view.read(path).replace(b"\0", b""))
            except OSError:
                return None
        is_seen_as_work = top in (self.work, self.work.parent)
        return os.path.relpath(path, self.work if is_seen_as_work else top), self._sources[path]

    @functools.cached_property
    def _tops(self) -> list[Path]:
        """The folders that hold the user's code."""
        if not self._layout.folder:
            return [self.work]
        return [self.work, self.origin, *([self.work.parent] if self._layout.named_above else [])]

    def as_seen_outside(self, text: str) -> str:
        """Name the user's files as they would."""
        folder = self.source.path.parent
        return self._naming_the_folder(text, "" if folder == Path() else f"{folder}/")

    def from_its_folder(self, text: str) -> str:
        """Name them as code in the script's folder would."""
        return self._naming_the_folder(text, "")

    def _naming_the_folder(self, text: str, name: str) -> str:
        if self.work == self.work.parent:
            return text
        # 1.x drops the first slash, which can be told only of a path with several parts.
        slash = "/?" if len(self.work.parts) > 2 else "/"
        own = re.compile(rf"(?<![\w./-]){slash}{re.escape(str(self.work)[1:])}/")
        return self.with_real_paths(own.sub(lambda _: name, text))

    def with_real_paths(self, text: str) -> str:
        """Spell paths as plain Python would have, where a stand-in has taken the folder's place."""
        return text.replace(f"{self._view.prefix}/", "/")
