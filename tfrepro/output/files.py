"""Writes files for the user, scrubbed. `destinations` says beforehand whether it may."""

import contextlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from tfrepro.errors import UsageError
from tfrepro.output import disk, stamps
from tfrepro.output.scrubbing import Scrub, for_file, for_input, for_script

_LARGEST_SCRUBBED_COPY = 10**7  # bytes


def encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # a message may hold a lone surrogate


def write_text(path: Path, text: str) -> None:
    disk.replace(path, encoded(for_file(text)))


def write_document(path: Path, render: Callable[[Any], str], data: Any) -> None:
    """Scrub the data, render them as HTML, Markdown, XML or JSON, and stamp the file as ours."""
    content = encoded(render(Scrub(for_a_file=True).data(data)))
    disk.replace(path, stamps.stamped(content, path.suffix))


def write_script(path: Path, content: bytes, *, is_confirmed: bool = False) -> bytes:
    """Write code, and give what was written. What `is_confirmed` was scrubbed and then run."""
    content = content if is_confirmed else scrubbed(path.name, content)
    disk.replace(path, content)
    return content


def scrubbed(name: str, content: bytes) -> bytes:
    """Scrub a file as far as its kind allows: prose wholly, and what a program reads with care."""
    if name.endswith(".md"):
        return encoded(for_file(content.decode(errors="replace")))
    if b"\0" in content or not (name.endswith(".py") or _is_utf8(content)):
        return content
    return for_script(content) if name.endswith(".py") else for_input(content)


def _is_utf8(content: bytes) -> bool:
    return content.decode(errors="replace").encode() == content


def create_all(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Write all of the files or none, and never over a file that is there."""
    with contextlib.ExitStack() as undo:
        for name, content in contents.items():
            path = folder / name
            for parent in reversed(path.parents):
                if not parent.is_dir():
                    if parent.exists():
                        raise UsageError(f"{parent} is a file: name another folder with -o.")
                    parent.mkdir()
                    undo.callback(parent.rmdir)
            with path.open("xb") as file:
                undo.callback(path.unlink)
                file.write(scrubbed(name, content))
        undo.pop_all()


def copy(origin: Path, destination: Path) -> list[Path]:
    """Copy a file or a folder that a script needs. Give the copies that had a secret taken out."""
    changed = []

    def copy_file(source: str | Path, target: str | Path) -> None:
        shutil.copy(source, target)
        if os.path.getsize(target) <= _LARGEST_SCRUBBED_COPY:
            content = Path(target).read_bytes()
            kind = ".py" if str(target).endswith(".py") else ""  # here .md is a program's input too
            if (cleaned := scrubbed(kind, content)) != content:
                disk.replace(Path(target), cleaned)
                changed.append(Path(target))

    if origin.is_dir():
        shutil.copytree(origin, destination, copy_function=copy_file)
    else:
        copy_file(origin, destination)
    return changed


def json_lines(records: Iterable[object], *, ensure_ascii: bool = True) -> bytes:
    """Scrub the records, and make a line of each."""
    scrub = Scrub(for_a_file=True)
    lines = (_line(scrub.data(record), ensure_ascii) for record in records)
    return b"".join(lines)


def _line(record: object, ensure_ascii: bool = True) -> bytes:
    return encoded(json.dumps(record, separators=(",", ":"), ensure_ascii=ensure_ascii)) + b"\n"


def scrubbed_lines(lines: Iterable[bytes]) -> bytes:
    """Scrub stored lines, JSON or not. One that needs nothing stays as it is, to the byte."""
    scrub, kept = Scrub(for_a_file=True), []
    for line in lines:
        try:
            record = json.loads(line)
            cleaned = scrub.data(record)
            kept.append(line + b"\n" if cleaned == record else _line(cleaned))
        except (ValueError, RecursionError):
            text = scrub.text(line.decode(errors="surrogateescape"))
            kept.append(text.encode(errors="surrogateescape") + b"\n")
    return b"".join(kept)


def write_lines(path: Path, records: Iterable[object]) -> None:
    disk.replace(path, json_lines(records, ensure_ascii=False))


def update(path: Path, change: Callable[[bytes], bytes]) -> None:
    """Replace the file's content by what `change` makes of it, while other writers wait.

    `change` builds that with `json_lines` and `scrubbed_lines`.
    """
    if path.exists() and not path.is_file():  # a device or a pipe has nothing to read back
        disk.replace(path, change(b""))
        return
    with disk.locked(path, "a+b") as file:
        file.seek(0)
        old = file.read()
        if (new := change(old)) != old:
            disk.replace(path, new)


class Log:
    """A file of JSON Lines that grows by records, while other processes may write it too."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._left: tuple[int, ...] = ()  # the state in which we left the file

    def scrub(self) -> None:
        """Create the file, or scrub what an earlier version left in it."""
        update(self._path, lambda content: scrubbed_lines(content.splitlines()))

    def add(self, records: Callable[[bool], Iterable[object]]) -> None:
        """Append the records. Their maker is told whether the file is still as we left it."""
        is_a_file = self._path.is_file()
        with disk.locked(self._path, "a+b" if is_a_file else "ab") as file:
            before = os.fstat(file.fileno())
            is_as_left = _state(before) == self._left
            if (
                is_a_file
                and before.st_size
                and os.pread(file.fileno(), 1, before.st_size - 1) != b"\n"
            ):
                file.write(b"\n")  # a writer was killed in the middle of a line
            file.write(json_lines(records(is_as_left)))
            file.flush()
            self._left = _state(os.fstat(file.fileno()))


def _state(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns
