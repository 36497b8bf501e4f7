"""Compiles the library modules that a trial had to, since no trial can leave its bytecode."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from tfrepro.envs.bytecode import compiling


def compile_missing(python: Path, files: Iterable[str], libraries: Sequence[Path]) -> None:
    """Compile those of the files that lie in `libraries`, which no trial can change."""
    wanted = []
    for file in files:
        if "\0" in file or "\n" in file:  # a trial names them, so they may be anything
            continue
        path = Path(os.path.realpath(file))
        is_a_library_s = any(path.is_relative_to(folder.resolve()) for folder in libraries)
        if path.suffix == ".py" and path.is_file() and is_a_library_s:
            wanted.append(str(path))
    with compiling(python, wanted):
        pass
