"""Reads the fat binaries, which hold a library's GPU code, straight from its bytes.

All numbers are little-endian.

    container  u32 magic, u16 version (1), u16 header size (16), u64 size of its entries
    entry      0: u16 kind (1 PTX, 2 native)   4: u32 header size   8: u64 payload size
               16: u32 compressed size   28: u32 architecture   40: u64 flags
               56: u64 uncompressed size

cuobjdump would do, but current ones refuse the oldest wheels.
"""

import mmap
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from tfrepro.errors import Untestable

_START = struct.pack("<IHH", 0xBA55ED50, 1, 16)
_ENTRY = struct.Struct("<HxxIQI8xI8xQ8xQ")
_PTX, _NATIVE = 1, 2
_LZ4, _ZSTD = 0x2000, 0x8000
_ONE_ARCHITECTURE_ONLY = 0x100000  # such as sm_90a, which no later card runs

Bytes = bytes | mmap.mmap


@dataclass(frozen=True)
class Image:
    is_ptx: bool
    architecture: int  # 61 for compute capability 6.1
    flags: int = 0
    size: int = 0
    start: int = 0
    uncompressed_size: int = 0

    def runs_on(self, architecture: int) -> bool:
        """Native code for X.y runs on X.z with z >= y. PTX compiles for any later card."""
        if self.flags & _ONE_ARCHITECTURE_ONLY:
            return architecture == self.architecture
        same_major = architecture // 10 == self.architecture // 10
        return architecture >= self.architecture and (self.is_ptx or same_major)


def find_fat_binaries(data: Bytes) -> Iterator[list[Image]]:
    """The images of each container. Bytes that only look like a container's start are skipped."""
    position = 0
    while (start := data.find(_START, position)) >= 0:
        first = start + 16
        end = first + int.from_bytes(data[start + 8 : first], "little")
        images = _read_entries(data, first, end) if end <= len(data) else []
        if images:
            yield images
        position = end if images else start + 1


def _read_entries(data: Bytes, position: int, end: int) -> list[Image]:
    images = []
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
            images.append(
                Image(kind == _PTX, architecture, flags, compressed or size, start, whole)
            )
    return images


def read_ptx(data: Bytes, image: Image) -> bytes:
    if image.flags & _ZSTD:
        raise Untestable("This wheel's PTX is compressed with Zstandard, which is not supported.")
    payload = data[image.start : image.start + image.size]
    if image.flags & _LZ4:
        try:
            import lz4.block
        except ImportError:  # it has no wheel for the newest Pythons, and is left out there
            raise Untestable("Reading this wheel's PTX needs lz4: `pip install lz4`.") from None
        payload = lz4.block.decompress(payload, uncompressed_size=image.uncompressed_size)
    return payload.rstrip(b"\0")
