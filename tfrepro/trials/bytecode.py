"""Compiles the library modules that a trial had to, since no trial can leave its bytecode."""

import os
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path


def compile_missing(python: Path, files: Iterable[str], libraries: Sequence[Path]) -> None:
    """A trial names the files, so only those in `libraries` count, which no trial can change."""
    real = (Path(os.path.realpath(file)) for file in files if "\0" not in file and "\n" not in file)
    folders = [folder.resolve() for folder in libraries]
    wanted = [
        path for path in real if path.suffix == ".py" and any(map(path.is_relative_to, folders))
    ]
    if wanted:
        listing = b"\n".join(map(os.fsencode, wanted))
        command = [str(python), "-I", "-S", "-m", "compileall", "-q", "-i", "-"]
        subprocess.run(
            command, input=listing, capture_output=True, cwd="/", env={"LANG": "C.UTF-8"}
        )
