"""The pack that this tfrepro runs from, if any. It has a few releases, and can fetch no others."""

import functools
import json
import sys
from dataclasses import dataclass, field
from pathlib import Path

from packaging.version import Version

FORMAT = 1
MANIFEST = "pack.json"
CATALOGUE = "catalogue.tsv"
WHEELS = "wheels"
HOST = "host"  # the name of the environment that tfrepro itself runs in


@dataclass(frozen=True)
class PackedRelease:
    """A release in a pack, and what its stack was packed without."""

    release: str
    cuda: str | None  # None in a pack for the CPU
    borrowed: dict[str, str] = field(default_factory=dict)  # by library, the file to look for
    left_out: list[str] = field(default_factory=list)  # libraries that nothing is known to load

    def __str__(self) -> str:
        where = f"with CUDA {self.cuda}" if self.cuda else "for the CPU"
        return f"{self.release} {where}"


@dataclass(frozen=True)
class Manifest:
    """The content of a pack's `pack.json`."""

    format: int
    releases: list[PackedRelease]


@dataclass(frozen=True)
class Pack:
    """An unpacked pack."""

    folder: Path  # where it is unpacked
    releases: list[PackedRelease]

    def lacks(self, what: str) -> str:
        """Say that something is not in it, and what is."""
        return (
            f"{what} is not in this pack, which has {', '.join(map(str, self.releases))}: "
            "make another with `tfrepro env pack` where there is a network."
        )


@functools.cache
def current() -> Pack | None:
    """Tell by the interpreter's place, which our own child processes share and no other has."""
    prefix = Path(sys.prefix)
    folder = prefix.parent.parent
    if prefix != folder / "envs" / HOST or not (folder / MANIFEST).is_file():
        return None
    manifest = json.loads((folder / MANIFEST).read_bytes())  # nox imports this, and has no msgspec
    return Pack(folder, [PackedRelease(**fields) for fields in manifest["releases"]])


def find(version: Version) -> PackedRelease | None:
    """Give the release as the current pack has it."""
    pack = current()
    releases = pack.releases if pack else []
    return next((packed for packed in releases if Version(packed.release) == version), None)


def toolkit_of(version: Version) -> str | None:
    """Give the CUDA that the current pack has for the release."""
    packed = find(version)
    return packed.cuda if packed else None


def qualify(words: str) -> str:
    """Keep words such as "the newest" true, where a pack may lack later releases."""
    return f"{words} at hand" if current() else words


def allows(version: Version) -> bool:
    """Tell whether the release is to be had: outside a pack, any is."""
    return current() is None or find(version) is not None
