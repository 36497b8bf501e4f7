"""From the options of `env pack` to its folder."""

import contextlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tfrepro import destinations, progress
from tfrepro.envs.borrowing import LIBRARIES
from tfrepro.envs.cuda import Stack
from tfrepro.envs.gpu_code import Support
from tfrepro.errors import Untestable, UsageError
from tfrepro.gpu.doctor import described_card
from tfrepro.gpu.generations import assess
from tfrepro.gpu.plan import StackChoice, choose_stacks, describe_downloads
from tfrepro.model import Options
from tfrepro.model.units import format_size, parse_size
from tfrepro.pack.contents import Contents
from tfrepro.pack.writing import write_pack
from tfrepro.releases import packed, select

_SMALLEST_PART = 10**6


@dataclass(frozen=True)
class Summary:
    """What `env pack` has written."""

    folder: str
    releases: list[packed.PackedRelease]
    files: dict[str, int]  # with their sizes
    size: int
    unpacked_size: int
    glibc: str  # the oldest that it runs on


def make_pack(
    folder: Path,
    options: Options,
    *,
    sm: str | None = None,
    driver: str | None = None,
    tf: str | None = None,
    ptx: bool = False,
    without: Sequence[str] = (),
    part_size: str | None = None,
    fast: bool = False,
) -> Summary:
    """Build what the plan for such a card needs, and write it with tfrepro into a new folder."""
    if packed.current():
        raise UsageError("A pack cannot make another: install tfrepro where there is a network.")
    if sys.platform != "linux":
        raise Untestable("A pack is made on Linux, for Linux: use a container or another machine.")
    libraries, limit = _parse_libraries(without), _parse_part_size(part_size)
    destinations.check_empty(folder)
    if options.device == "gpu":
        stacks = _stacks_for_a_card(sm, driver, tf, options, ptx=ptx)
    elif sm or driver or libraries or ptx or options.cuda:
        raise UsageError(
            "A pack for the CPU has no CUDA: drop --sm, --driver, --cuda, --ptx and --without."
        )
    else:
        stacks = [(release, options) for release in select("latest" if tf is None else tf)]
    with contextlib.ExitStack() as leases:
        contents = Contents(leases)
        for release, own in stacks:
            contents.add_release(release, own, libraries)
        members = contents.members()
        destinations.check_empty(folder)  # again, as building took a while
        write_pack(
            folder,
            members,
            python=contents.host_python,
            glibc=contents.glibc,
            part_size=limit,
            fast=fast,
        )
        unpacked_size = sum(member.size for member in members)
    files = {file.name: file.stat().st_size for file in sorted(folder.iterdir())}
    glibc = f"2.{contents.glibc}"
    return Summary(str(folder), contents.releases, files, sum(files.values()), unpacked_size, glibc)


def _stacks_for_a_card(
    sm: str | None, driver: str | None, tf: str | None, options: Options, *, ptx: bool
) -> list[StackChoice]:
    if sm is None:
        raise UsageError(
            "Name the other machine's card with --sm, like 90 for an H100, or give --device cpu."
        )
    card = described_card(sm, driver)
    stacks = choose_stacks(card, tf, options, ptx=ptx)
    for release, own in stacks:  # refuse now, and not on the other machine
        Stack.choose(release, own.cuda)
        fit = assess(card, release.version, own.cuda)
        if fit.support == Support.NONE:
            raise Untestable(f"TensorFlow {release} cannot run on this card: {fit.why}.")
    progress.say(describe_downloads(stacks))
    return stacks


def _parse_libraries(lists: Sequence[str]) -> list[str]:
    names = {name.strip().lower() for name in ",".join(lists).split(",")} if lists else set()
    if unknown := sorted(names - LIBRARIES.keys()):
        raise UsageError(
            f"--without knows no library {', '.join(map(repr, unknown))}: "
            f"choose from {', '.join(sorted(LIBRARIES))}."
        )
    return sorted(names)


def _parse_part_size(text: str | None) -> int | None:
    if text is None:
        return None
    if text.strip().replace(".", "").isdigit():  # elsewhere that means GB, and to `split` bytes
        raise UsageError(f"--part-size {text} has no unit: write it like 60M, 60MiB or 2G.")
    if (size := parse_size(text)) < _SMALLEST_PART:
        raise UsageError(
            f"--part-size {text} is too small: give {format_size(_SMALLEST_PART)} or more."
        )
    return size
