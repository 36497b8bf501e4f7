"""Notices damage to a built folder, before it can pass for a bug in TensorFlow.

A pack runs this file before it has tfrepro, so it imports only the standard library.
"""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

_INVENTORY = "tfrepro-files.json"

# Bytecode comes and goes, and the ten thousand headers play no part in a trial.
_UNCHECKED = {"__pycache__", "include"}


def record(folder: Path) -> None:
    files = {
        os.path.relpath(file.path, folder): _stamp(file.stat())
        for file in _walk(str(folder), skip=_UNCHECKED)
        if not file.is_symlink() and file.name != "tfrepro.json"  # which the cache rewrites
    }
    (folder / _INVENTORY).write_text(json.dumps(files))


def first_change(folder: Path) -> str | None:
    """Say what differs from the record, if anything. It takes one stat a file, at each use."""
    try:
        files = json.loads((folder / _INVENTORY).read_text())
    except (OSError, ValueError):
        return "its list of files is lost"
    descriptor = os.open(folder, os.O_RDONLY)  # so that its path is looked up only once
    try:
        for name, (size, changed) in files.items():
            stat = os.stat(name, dir_fd=descriptor)
            if stat.st_size != size or int(stat.st_mtime) != changed:
                return f"{name} has changed"
    except OSError:
        return f"{name} is missing"
    finally:
        os.close(descriptor)
    return None


def disk_usage(folder: Path) -> int:
    blocks = {}
    for file in _walk(str(folder), skip=set()):
        with contextlib.suppress(FileNotFoundError):  # another run is writing bytecode
            stat = file.stat(follow_symlinks=False)
            blocks[stat.st_ino] = stat.st_blocks
    return 512 * sum(blocks.values())


def _stamp(stat: os.stat_result) -> list[int]:
    return [stat.st_size, int(stat.st_mtime)]


def _walk(folder: str, skip: set[str]) -> Iterator[os.DirEntry[str]]:
    with os.scandir(folder) as children:
        for child in children:
            if not child.is_dir(follow_symlinks=False):
                yield child
            elif child.name not in skip:
                yield from _walk(child.path, skip)
