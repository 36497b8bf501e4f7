"""Learns from the kernel which files a trial opens, also in TensorFlow's C++ and in children."""

import contextlib
import os
import struct
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from tfrepro.worker.system import libc

_OPENED, _OVERFLOWED = 0x20, 0x4000
_EVENT = struct.Struct("iIII")


class Reads:
    """A watch on some folders, which notes each file that is opened there."""

    def __init__(self, folders: Mapping[str, Path]) -> None:
        """Watch each key of `folders`, and name the files in it as if they lay in its value."""
        self._descriptor = -1
        self._folders: dict[int, Path] = {}
        if sys.platform == "linux":
            self._descriptor = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._descriptor >= 0:
            for watched, name in folders.items():
                number = libc.inotify_add_watch(self._descriptor, os.fsencode(watched), _OPENED)
                if number >= 0:
                    self._folders[number] = name
        self.watched = set(self._folders.values())

    def take(self) -> set[Path]:
        """Give what was opened. If events were lost, no folder counts as `watched` any more."""
        opened = set()
        for number, kind, name in set(self._events()):
            if kind & _OVERFLOWED:
                self.watched = set()
            elif name and number in self._folders:
                opened.add(_source_of(self._folders[number] / name))
        return opened

    def _events(self) -> Iterator[tuple[int, int, str]]:
        with contextlib.suppress(OSError):  # until there are no more
            while data := os.read(self._descriptor, 1 << 16):
                start = 0
                while start < len(data):
                    number, kind, _, length = _EVENT.unpack_from(data, start)
                    start += _EVENT.size + length
                    yield number, kind, os.fsdecode(data[start - length : start].rstrip(b"\0"))

    def close(self) -> None:
        """Stop watching. This takes the kernel some milliseconds."""
        if self._descriptor >= 0:
            os.close(self._descriptor)


def _source_of(file: Path) -> Path:
    """Name the source of a file of bytecode: Python opens only that, if it is fresh."""
    if file.parent.name != "__pycache__":
        return file
    return file.parent.with_name(f"{file.name.partition('.')[0]}.py")
