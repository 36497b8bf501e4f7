"""What building some CUDA stacks will download."""

import contextlib
from collections.abc import Sequence

from tfrepro.envs import cache
from tfrepro.envs.cuda import Stack
from tfrepro.errors import Untestable
from tfrepro.model import Options
from tfrepro.model.units import format_size, minutes
from tfrepro.releases import Release, packed

StackChoice = tuple[Release, Options]

BYTES_A_SECOND = 25 * 10**6  # a guess


def describe_downloads(stacks: Sequence[StackChoice]) -> str:
    lines = []
    for release, options in stacks:
        try:
            Stack.choose(release, options.cuda, options.cuda_home)
        except Untestable as reason:
            lines.append(str(reason))
    if missing := missing_bytes(stacks):
        lines.append(
            f"About {format_size(missing)} to download ({minutes(missing / BYTES_A_SECOND)} at "
            f"{BYTES_A_SECOND * 8 // 10**6} Mbit/s), into a cache of {format_size(cache.budget())}."
        )
    else:
        lines.append("Nothing to download.")
    return "\n".join(lines)


def missing_bytes(stacks: Sequence[StackChoice]) -> int:
    if packed.current():
        return 0
    return sum(size for name, size in sizes_by_entry(stacks).items() if not cache.find(name))


def sizes_by_entry(stacks: Sequence[StackChoice]) -> dict[str, int]:
    """Give the download of each cache entry once, since stacks may share a toolkit."""
    sizes: dict[str, int] = {}
    for release, options in stacks:
        with contextlib.suppress(Untestable):
            sizes |= Stack.choose(release, options.cuda, options.cuda_home).downloads
    return sizes
