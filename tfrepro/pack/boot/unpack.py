"""A program: unpack.py DESTINATION PACK PART... unpacks a pack's data around itself.

The launcher runs it with nothing but the standard library, in a new folder. That is renamed to
DESTINATION once it is whole.
"""

import errno
import json
import lzma
import os
import platform
import runpy
import shutil
import sys
import tarfile
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import IO, cast

_MOST_THREADS = 16  # a disk takes no more than they give
_WAY_OUT = "free some space, or set TFREPRO_UNPACK to another folder"


class Joined:
    """Reads pieces as if they were one file."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces, self._left = iter(pieces), memoryview(b"")

    def read(self, size: int) -> bytes:
        found = bytearray()
        while len(found) < size:
            self._left = self._left or memoryview(next(self._pieces, b""))
            if not self._left:
                break
            wanted = size - len(found)
            found += self._left[:wanted]
            self._left = self._left[wanted:]
        return bytes(found)


def pieces_of(parts: Iterable[Path]) -> Iterator[bytes]:
    for part in parts:
        with part.open("rb") as file:
            while piece := file.read(2**20):
                yield piece


def decompressed(stream: Joined, lengths: list[int]) -> Iterator[bytes]:
    threads = min(len(os.sched_getaffinity(0)), _MOST_THREADS)
    pending: deque[Future[bytes]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for length in lengths:
            pending.append(pool.submit(lzma.decompress, stream.read(length)))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def extract(stream: Joined, tree: Path) -> None:
    """Give each file the present time, or a cluster's purge of old files would take it."""
    with tarfile.open(fileobj=cast(IO[bytes], stream), mode="r|", bufsize=2**16) as archive:
        for member in archive:
            path = tree / member.name
            path.parent.mkdir(parents=True, exist_ok=True)
            if member.issym():
                path.symlink_to(member.linkname)
            elif member.islnk():
                try:
                    path.hardlink_to(tree / member.linkname)
                except OSError:  # some cluster file systems have none between folders
                    shutil.copy(tree / member.linkname, path)
            elif content := archive.extractfile(member):
                with open(os.open(path, os.O_WRONLY | os.O_CREAT, member.mode), "wb") as file:
                    shutil.copyfileobj(content, file, 2**20)


def unpack(tree: Path, destination: Path, parts: list[Path]) -> None:
    index = json.loads((tree / "boot/index.json").read_text())
    glibc = platform.libc_ver()[1]
    if list(map(int, glibc.split(".")[:2])) < index["glibc"]:
        needed = "{}.{}".format(*index["glibc"])
        sys.exit(
            f"tfrepro: This pack needs glibc {needed}, and this machine has {glibc}: run it in a "
            "container, or pack again on a system that is no newer than this one."
        )
    free = shutil.disk_usage(tree).free
    if free < index["size"]:
        sys.exit(
            f"tfrepro: Unpacking takes {index['size'] // 10**6} MB more, and the disk of "
            f"{destination.parent} has {free // 10**6} MB: {_WAY_OUT}."
        )
    extract(Joined(decompressed(Joined(pieces_of(parts)), index["blocks"])), tree)
    record = runpy.run_path(str(tree / "boot/inventory.py"))["record"]
    for folder in (tree / "envs").iterdir():
        record(folder)
    if not (tree.parent / "owner").exists():  # our folder was moved away, with the first files
        sys.exit("tfrepro: Another run took the unpacking over, as this one stalled: run again.")
    tree.rename(destination)


def main() -> None:
    destination, pack, *names = map(Path, sys.argv[1:])
    try:
        unpack(Path(__file__).parent.parent, destination, [pack / name for name in names])
    except (lzma.LZMAError, tarfile.TarError):
        sys.exit(f"tfrepro: A part in {pack} changed while it was read: run again.")
    except OSError as error:
        if not destination.is_dir():  # or else another run was faster
            is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            way_out = _WAY_OUT if is_full else "run again, or set TFREPRO_UNPACK to another folder"
            sys.exit(
                f"tfrepro: Could not unpack into {destination.parent} ({error.strerror}): "
                f"{way_out}."
            )


if __name__ == "__main__":
    main()
