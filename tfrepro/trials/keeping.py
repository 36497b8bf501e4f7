"""Saves what trials wrote, for --keep."""

import itertools
import re
import shutil
import threading
from collections.abc import Iterable
from pathlib import Path

from tfrepro import progress

ELSEWHERE = "_elsewhere"  # holds, by their whole path, the files that lay outside the folder


class Keeper:
    """The folder of --keep, with a subfolder for each trial that wrote something."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._own: dict[object, Path] = {}
        self._naming = threading.Lock()

    def save(self, title: str, key: object, files: Iterable[tuple[Path, Path]]) -> None:
        """Copy each file to its name in a new folder, or in place of an earlier `key`'s files."""
        if not (files := list(files)):
            return
        with self._naming:
            if key in self._own:
                shutil.rmtree(self._own[key], ignore_errors=True)
            else:
                self._own[key] = self._new_folder(re.sub(r"[^\w.-]+", "_", title).lstrip("."))
                progress.say(f"Keeping what the trial wrote in {self._own[key]}")
            for name, file in files:
                copy = self._own[key] / name
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy, follow_symlinks=False)

    def _new_folder(self, title: str) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            folder = self._folder / (title if number == 1 else f"{title}-{number}")
            try:
                folder.mkdir()
            except FileExistsError:
                continue
            return folder
        raise AssertionError("the numbers do not end")
