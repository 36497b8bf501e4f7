"""Unpacks TensorFlow's own wheel, while uv installs the rest.

uv cannot leave out a wheel's headers, and nothing can be compiled until it has written the last of
a gigabyte of libraries. So uv gets a *shell* of the wheel, with its name, metadata and scripts,
which it checks against the machine and installs as usual. The package's files are written here.
"""

import collections
import os
import re
import threading
import zipfile
import zlib
from collections.abc import Iterable
from concurrent.futures import Future
from pathlib import Path
from typing import Self

from tfrepro.envs import headers
from tfrepro.errors import ToolError
from tfrepro.threads import in_background

_IN_SITE_PACKAGES = re.compile(
    r"[^/]+\.data/(?:pure|plat)lib/(.+)|(?![^/]+\.(?:data|dist-info)/)(.+)"
)
_CHUNK = 2**18  # larger writes cost the kernel more
_LARGE = 2**20  # smaller files cost mostly Python's own time, which threads cannot share
_MOST_THREADS = 3  # for the large files, of which one is most of the wheel


class Unpacking:
    """A wheel on its way into a folder of packages. Nothing is written after the `with` block."""

    def __init__(self, download: Future[Path | None], site: Path) -> None:
        """Start as soon as the `download` has ended, unless it gives no file."""
        self._download, self._site = download, site
        self._writing = threading.Lock()  # held from the first write to the last
        self._is_stopped = False
        self._shell: Future[Path | None] = Future()
        self._whole = in_background(self._unpack)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_stopped = True
        with self._writing:
            pass

    def wait_for_modules(self) -> Path | None:
        """Wait until the Python files are there, and give the shell, or None without a wheel."""
        return self._shell.result()

    def finish(self) -> None:
        """Wait for the last file. Call it once the shell is installed."""
        self._whole.result()
        if wheel := self._download.result():
            self._complete_the_record(wheel)

    def _unpack(self) -> None:
        try:
            path = self._download.result()
            with self._writing:
                if path and not self._is_stopped:
                    self._unpack_file(path)
        except BaseException as error:
            if not self._shell.done():
                self._shell.set_exception(error)
            raise
        if not self._shell.done():
            self._shell.set_result(None)

    def _unpack_file(self, path: Path) -> None:
        try:
            with zipfile.ZipFile(path) as wheel:
                self._unpack_members(wheel)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise ToolError(
                f"{path.name} is damaged ({error}): check where it comes from."
            ) from error

    def _unpack_members(self, wheel: zipfile.ZipFile) -> None:
        of_the_shell, small, large = [], [], []
        waiting = collections.defaultdict(list)
        for member in wheel.infolist():
            if member.is_dir():
                continue
            place = _place_of(member)
            if place is None:
                of_the_shell.append(member)
            elif include := headers.folder_of(place):
                waiting[include].append(member)
            elif member.file_size < _LARGE or place.endswith(".py"):
                small.append(member)
            else:
                large.append(member)
        # Threads may share the iterator of a list, so each takes the largest that is left.
        queue = iter(sorted(large, key=lambda member: -member.file_size))
        threads = max(1, min(_MOST_THREADS, (os.cpu_count() or 1) - 1))
        writers = [in_background(lambda: self._write(wheel, queue)) for _ in range(threads)]
        try:
            self._write(wheel, small)
            self._shell.set_result(_write_shell(wheel, of_the_shell))
            for include, members in waiting.items():
                headers.set_aside(wheel, members, self._site / include)
        finally:
            errors = [writer.exception() for writer in writers]
        for error in filter(None, errors):
            raise error

    def _write(self, wheel: zipfile.ZipFile, members: Iterable[zipfile.ZipInfo]) -> None:
        for member in members:
            if self._is_stopped:
                return
            path = f"{self._site}/{_place_of(member)}"
            mode = 0o777 if (member.external_attr >> 16) & 0o111 else 0o666
            os.makedirs(os.path.dirname(path), exist_ok=True)
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, mode)
            with open(descriptor, "wb") as target, wheel.open(member) as source:
                assert isinstance(source, zipfile.ZipExtFile)
                while not self._is_stopped and (chunk := source.read1(_CHUNK)):
                    target.write(chunk)

    def _complete_the_record(self, path: Path) -> None:
        """Make the installed metadata tell of the whole wheel, and not of the shell."""
        with zipfile.ZipFile(path) as wheel:
            name = next(name for name in wheel.namelist() if _is_the_record(name))
            rows = wheel.read(name).decode().splitlines()
        record = self._site / name
        (record.parent / "direct_url.json").unlink(missing_ok=True)
        kept = [row for row in record.read_text().splitlines() if "/direct_url.json," not in row]
        for row in rows:
            if inside := _IN_SITE_PACKAGES.fullmatch(row):
                kept.append(inside[1] or inside[2])
        record.write_text("".join(f"{row}\n" for row in kept))


def _place_of(member: zipfile.ZipInfo) -> str | None:
    """Give a member's path under site-packages, or None if the installer is to place it."""
    inside = _IN_SITE_PACKAGES.fullmatch(member.filename)
    if inside is None:
        return None
    place = inside[1] or inside[2]
    if place.startswith("/") or ".." in place.split("/"):
        raise zipfile.BadZipFile(f"{member.filename} would lie outside the environment")
    return place


def _is_the_record(name: str) -> bool:
    return re.fullmatch(r"[^/]+\.dist-info/RECORD", name) is not None


def _write_shell(wheel: zipfile.ZipFile, members: Iterable[zipfile.ZipInfo]) -> Path:
    whole = Path(str(wheel.filename))
    path = whole.parent / "shell" / whole.name
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as shell:
        for member in members:
            content = wheel.read(member)
            if _is_the_record(member.filename):
                rows = content.decode().splitlines()
                kept = (row for row in rows if not _IN_SITE_PACKAGES.fullmatch(row))
                content = "".join(f"{row}\n" for row in kept).encode()
            entry = zipfile.ZipInfo(member.filename)
            entry.external_attr = member.external_attr
            shell.writestr(entry, content)
    return path
