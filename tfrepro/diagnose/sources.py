"""The user's files that findings point into."""

import contextlib
from pathlib import Path

from tfrepro.errors import UsageError
from tfrepro.source import notebook
from tfrepro.source.imported import imported_folder_of
from tfrepro.source.script import Source
from tfrepro.targets import Target


class ProgramSources:
    """A program's files, by the names that its record gives them. Each is read once."""

    def __init__(self, program: Target, *, sandboxed: bool) -> None:
        self.main = program.source
        self._folder = program.folder
        self._is_sandboxed = sandboxed or bool(imported_folder_of(self.main.path))
        self._sources: dict[str, Source | None] = {}

    def source_of(self, file: str) -> Source | None:
        """Return a file's source, or None if it cannot be read or may not be shown."""
        if file not in self._sources:
            self._sources[file] = self._read(file)
        return self._sources[file]

    def code_at(self, file: str, line: int) -> str:
        """Return the statement on a line, or nothing if its file is not known."""
        source = self.source_of(file)
        return source.frame_at(line).text if source else ""

    def describe_cell(self, file: str, line: int) -> str | None:
        """Say which cell of a notebook a line is in. A script has none."""
        source = self.source_of(file) if file.endswith(".ipynb") else None
        if source is None:
            return None
        cell = next(notebook.notes_on(source.text, line), "")
        if not cell.startswith("in "):
            return None
        first_line = self.code_at(file, line).partition("\n")[0]
        return f"{file}:{line} is {cell}: {first_line}"

    def _read(self, file: str) -> Source | None:
        if Path(file).name == self.main.path.name and self.main.path.suffix == ".ipynb":
            return self.main
        path = (self._folder / file).resolve()
        # A sandboxed program names the file, and must not get any other shown.
        if self._is_sandboxed and not path.is_relative_to(self._folder.resolve()):
            return None
        with contextlib.suppress(UsageError, OSError):
            return Source(path) if path.is_file() else None
        return None
