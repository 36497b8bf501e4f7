"""Writes members as a tar, compressed on all cores, into parts of a bounded size."""

import contextlib
import functools
import gzip
import hashlib
import io
import lzma
import tarfile
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import IO, cast

from tfrepro.errors import ToolError
from tfrepro.pack.members import Member
from tfrepro.trials.machine import cores, memory_limit

_BLOCK = 32 * 2**20
# The window matters most, as a library repeats each kernel for several cards. On samples of
# TensorFlow and CUDA, xz's usual search took 1.5 times as long as this one, for 2% less.
_SMALL = {"id": lzma.FILTER_LZMA2, "preset": 4, "dict_size": _BLOCK, "depth": 6}
_FAST = {"id": lzma.FILTER_LZMA2, "preset": 0}
_MEMORY_OF_A_THREAD = 500 * 10**6
_WORTH_SHARING = 4096  # bytes


class Parts:
    """The files of one pack. If it is not finished, they go again."""

    def __init__(self, folder: Path, part_size: int | None, undo: contextlib.ExitStack) -> None:
        self._folder, self._part_size, self._undo = folder, part_size, undo
        self._sizes: dict[str, int] = {}

    def create(self, name: str) -> Path:
        path = self._folder / name
        path.touch(exist_ok=False)
        self._undo.callback(path.unlink, missing_ok=True)
        return path

    def append(self, stem: str, data: bytes) -> None:
        """Add to the stream that is kept in STEM.001, STEM.002 and so on."""
        left = memoryview(data)
        while left:
            names = [name for name in self._sizes if name.startswith(stem)]
            if not names or self._sizes[names[-1]] == self._part_size:
                names.append(self.create(f"{stem}.{len(names) + 1:03}").name)
                self._sizes[names[-1]] = 0
            room = self._part_size - self._sizes[names[-1]] if self._part_size else len(left)
            with (self._folder / names[-1]).open("ab") as file:
                self._sizes[names[-1]] += file.write(left[:room])
            left = left[room:]

    def checksums(self) -> dict[str, str]:
        return {name: _checksum(self._folder / name) for name in self._sizes}


def write_gzip(members: Sequence[Member], write: Callable[[bytes], None]) -> None:
    """Write what any tar can unpack."""
    plain = io.BytesIO()
    _write_tar(members, plain, {})
    write(gzip.compress(plain.getvalue(), 6, mtime=0))


def write_xz(
    members: Sequence[Member],
    write: Callable[[bytes], None],
    on_progress: Callable[[float], None],
    *,
    fast: bool,
) -> list[int]:
    """Write one xz stream after another, and give their lengths, so that each core can take one."""
    twins = _twins_among(members)
    total = sum(member.size + tarfile.BLOCKSIZE for member in members if member.name not in twins)
    lengths: list[int] = []

    def emit(block: bytes) -> None:
        write(block)
        lengths.append(len(block))
        on_progress(min(1, len(lengths) * _BLOCK / total))

    with _compressing(emit, _FAST if fast else _SMALL) as stream:
        _write_tar(members, stream, twins)
    return lengths


class _Compressor:
    """Takes writes as a file does, and gives compressed blocks in their order."""

    def __init__(
        self, start: Callable[[bytearray], Future[bytes]], ahead: int, emit: Callable[[bytes], None]
    ) -> None:
        self._start, self._ahead, self._emit = start, ahead, emit
        self._plain = bytearray()
        self._pending: deque[Future[bytes]] = deque()

    def write(self, data: bytes) -> None:
        self._plain += data
        if len(self._plain) >= _BLOCK:
            self.flush(leaving=self._ahead)

    def flush(self, leaving: int = 0) -> None:
        if self._plain:
            self._pending.append(self._start(self._plain))
            self._plain = bytearray()
        while len(self._pending) > leaving:
            self._emit(self._pending.popleft().result())


@contextlib.contextmanager
def _compressing(emit: Callable[[bytes], None], settings: dict[str, int]) -> Iterator[IO[bytes]]:
    threads = max(1, min(cores(), memory_limit() // 2 // _MEMORY_OF_A_THREAD))
    pool = ThreadPoolExecutor(threads)
    try:
        compress = functools.partial(lzma.compress, filters=[settings])
        compressor = _Compressor(lambda plain: pool.submit(compress, plain), 2 * threads, emit)
        yield cast(IO[bytes], compressor)
        compressor.flush()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _write_tar(members: Sequence[Member], stream: IO[bytes], twins: dict[str, str]) -> None:
    """Write no owner and no time. Each of the `twins` becomes a hard link."""
    for member in members:
        header = tarfile.TarInfo(member.name)
        header.mode = 0o755 if member.is_program else 0o644
        if member.link:
            header.type, header.linkname = tarfile.SYMTYPE, member.link
        elif member.name in twins:
            header.type, header.linkname = tarfile.LNKTYPE, twins[member.name]
        else:
            header.size = member.size
        stream.write(header.tobuf())
        if header.size:
            with _opened(member.content) as file:
                while piece := file.read(2**20):
                    stream.write(piece)
                if file.tell() != header.size:
                    raise ToolError(f"{member.name} changed while it was packed: run again.")
            stream.write(bytes(-header.size % tarfile.BLOCKSIZE))
    stream.write(bytes(2 * tarfile.BLOCKSIZE))


def _twins_among(members: Sequence[Member]) -> dict[str, str]:
    """Name, for each file that an earlier one equals, that one."""
    sizes = Counter(member.size for member in members)
    firsts: dict[tuple[str, bool], str] = {}
    twins = {}
    for member in members:
        if member.size >= _WORTH_SHARING and sizes[member.size] > 1:
            first = firsts.setdefault((_checksum(member.content), member.is_program), member.name)
            if first != member.name:
                twins[member.name] = first
    return twins


def _checksum(content: Path | bytes) -> str:
    with _opened(content) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _opened(content: Path | bytes) -> io.BufferedReader | io.BytesIO:
    return content.open("rb") if isinstance(content, Path) else io.BytesIO(content)
