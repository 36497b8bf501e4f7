"""Reads the fat binaries, which hold a library's GPU code, straight from its bytes.

All numbers are little-endian.

    container  u32 magic, u16 version (1), u16 header size (16), u64 size of its entries
    entry      0: u16 kind (1 PTX, 2 native)   4: u32 header size   8: u64 payload size
               16: u32 compressed size   28: u32 architecture   40: u64 flags
               56: u64 uncompressed size

cuobjdump would do, but current ones refuse the oldest wheels.
"""

import mmap
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from tfrepro.envs.gpu_code import Image
from tfrepro.errors import ToolError, Untestable

_START = struct.pack("<IHH", 0xBA55ED50, 1, 16)
_ENTRY = struct.Struct("<HxxIQI8xI8xQ8xQ")
_PTX, _NATIVE = 1, 2
_LZ4, _ZSTD = 0x2000, 0x8000
_ONE_ARCHITECTURE_ONLY = 0x100000  # such as sm_90a, which no later card runs
_PTX_HEADING = re.compile(rb"(?m)^\s*\.version\s+(\d+\.\d+)\s+\.target\s+sm_(\d+)([af]?)")

Bytes = bytes | mmap.mmap


@dataclass(frozen=True)
class FatEntry:
    """Where one image lies in a library."""

    is_ptx: bool
    architecture: int
    flags: int
    size: int
    start: int
    uncompressed_size: int


def find_fat_binaries(data: Bytes) -> Iterator[list[FatEntry]]:
    """Give the entries of each container, and skip bytes that only look like the start of one."""
    position = 0
    while (start := data.find(_START, position)) >= 0:
        first = start + 16
        end = first + int.from_bytes(data[start + 8 : first], "little")
        entries = _read_entries(data, first, end) if end <= len(data) else []
        if entries:
            yield entries
        position = end if entries else start + 1


def _read_entries(data: Bytes, position: int, end: int) -> list[FatEntry]:
    entries = []
    while position < end:
        if position + _ENTRY.size > end:
            return []
        kind, header, size, compressed, architecture, flags, whole = _ENTRY.unpack_from(
            data, position
        )
        start = position + header
        position = start + size
        if header < _ENTRY.size or position > end:
            return []
        if kind in (_PTX, _NATIVE):
            entries.append(
                FatEntry(kind == _PTX, architecture, flags, compressed or size, start, whole)
            )
    return entries


def read_ptx(data: Bytes, entry: FatEntry) -> bytes:
    if entry.flags & _ZSTD:
        raise Untestable("This wheel's PTX is compressed with Zstandard, which is not supported.")
    payload = data[entry.start : entry.start + entry.size]
    if entry.flags & _LZ4:
        try:
            import lz4.block
        except ImportError:  # it has no wheel for the newest Pythons, and is left out there
            raise Untestable("Reading this wheel's PTX needs lz4: `pip install lz4`.") from None
        payload = lz4.block.decompress(payload, uncompressed_size=entry.uncompressed_size)
    return payload.rstrip(b"\0")


def image_of(data: Bytes, entry: FatEntry) -> Image:
    """Describe an entry. PTX is taken at its own word: 2.20 files sm_90a under plain 90."""
    if not entry.is_ptx:
        suffix = "a" if entry.flags & _ONE_ARCHITECTURE_ONLY else ""
        return Image(False, entry.architecture, entry.size, suffix)
    heading = _PTX_HEADING.search(read_ptx(data, entry))
    if not heading:
        raise ToolError("A wheel has PTX without a version and a target: its format may be new.")
    version, architecture, suffix = (part.decode() for part in heading.groups())
    return Image(True, int(architecture), entry.size, suffix, version)
