"""How a trial sees the user's files: what the two ways to arrange that have in common."""

import os
import shutil
import stat
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from tfrepro.containment import Means, ProcessCell, Rights
from tfrepro.trials.scratch import Scratch
from tfrepro.trials.shadow import remove
from tfrepro.trials.survey import Listing, survey
from tfrepro.worker.system import locate

_LONGEST_SOURCE = 10**7


@dataclass(frozen=True, kw_only=True)
class Terms:
    """What the lab grants to the trials of one workspace."""

    scratch: Scratch
    means: Means
    sealed: bool = False
    shared: bool = False  # whether they see each other's files, as those of a case's test do
    through: Sequence[Path] = ()  # where writes are real
    data: Sequence[Path] = ()  # to be copied into the folder
    is_inspected: bool = False  # whether the host wants to see all that they have changed


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The folder that a trial works in, and how it is to differ from the user's."""

    folder: Path | None  # None for an empty one
    named: Collection[str] = ()  # the entries that the code is likeliest to use
    named_above: Collection[str] = ()  # likewise, of the folder above
    files: Mapping[Path, bytes] = field(default_factory=dict)  # by their path within it
    hidden: Sequence[Path] = ()  # likewise
    most_folders: int = 128  # to look into

    def survey(self) -> dict[Path, Listing]:
        return survey(self.folder, self.named, self.most_folders) if self.folder else {}


class View(ABC):
    """The folders that a trial sees as its own, its home and its scratch."""

    work: Path
    home: Path
    tmp: Path
    prefix = ""  # that the trial's paths have before the user's

    def __init__(self, layout: Layout, terms: Terms) -> None:
        self._layout, self._terms = layout, terms

    @abstractmethod
    def cell(self, rights: Rights) -> AbstractContextManager[ProcessCell]:
        """Plan one trial's cell, with these rights besides those to the view."""

    @abstractmethod
    def folders_to_watch(self, pid: int) -> dict[str, Path]:
        """Give the host's paths to the folders that a trial reads, each with its own name."""

    @abstractmethod
    def read(self, path: Path) -> bytes:
        """Read a source file as the running trial sees it."""

    @abstractmethod
    def written(self) -> Iterator[tuple[Path, Path]]:
        """Give each file that the last trial left: the path that it has, and where it lies."""

    @abstractmethod
    def damaged(self) -> Iterator[Path]:
        """Give the user's files and folders that the last trial believes it removed or changed."""

    def close(self) -> None:  # noqa: B027  (a layer goes with its trial)
        """Give up what outlasts a trial."""

    def _furnish(self, folder: Path) -> None:
        """Copy the data into a folder of ours, in place of what has their names."""
        for path in self._terms.data:
            origin = path.resolve()
            copy = folder / (path.name if path.name.strip(".") else origin.name)
            remove(copy)
            (shutil.copytree if origin.is_dir() else shutil.copy)(origin, copy)

    def _read_within(self, path: Path, shown: Sequence[Path]) -> bytes:
        """Read a file that a trial has named, if the trial itself could.

        A sealed trial names the path, and may have put a link or a pipe there.
        """
        if not self._terms.sealed:
            return path.read_bytes()
        descriptor = locate(path)  # judge what was found: the trial may still run
        try:
            opened, facts = Path(f"/proc/self/fd/{descriptor}"), os.fstat(descriptor)
            is_source = stat.S_ISREG(facts.st_mode) and facts.st_size <= _LONGEST_SOURCE
            if not is_source or not any(_shows(top, opened.readlink()) for top in shown):
                raise PermissionError(f"{path} is no source file that the trial could read")
            with opened.open("rb") as file:
                return file.read(_LONGEST_SOURCE)
        finally:
            os.close(descriptor)


def _shows(top: Path, path: Path) -> bool:
    return path.is_relative_to(top) and "/." not in str(path).removeprefix(str(top))
