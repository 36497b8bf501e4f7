"""Which stacks `tfrepro gpu` runs or checks, and how much that downloads."""

from collections.abc import Sequence
from dataclasses import replace

from tfrepro.envs import cache
from tfrepro.envs.cards import Card
from tfrepro.envs.cuda import Stack
from tfrepro.errors import Untestable
from tfrepro.gpu.generations import GENERATIONS, default_set, toolkit_for
from tfrepro.releases import Release, select
from tfrepro.releases.cuda import build_of
from tfrepro.storage import format_size
from tfrepro.trials import Options

Cell = tuple[Release, Options]


def plan(tf: str | None, options: Options, card: Card | None) -> list[Cell]:
    """The releases that `tf` names, or else one for each generation, with a toolkit for each."""
    if tf is None:
        usable = [each.generation for each in default_set(card)] if card else GENERATIONS
        releases = [select(each.release)[0] for each in usable if not each.needs_own_toolkit]
        releases = [release for release in releases if _offers(release, options.cuda)]
        if not releases:
            raise Untestable("No CUDA generation fits this card and --cuda: see `tfrepro doctor`.")
    else:
        releases = select(tf)

    def toolkit(release: Release) -> str | None:
        if options.cuda or card is None:
            return options.cuda
        return toolkit_for(card, build_of(release.version).toolkits)

    return [(release, replace(options, cuda=toolkit(release))) for release in releases]


def _offers(release: Release, toolkit: str | None) -> bool:
    try:
        Stack.choose(release, toolkit)
    except Untestable:
        return False
    return True


def announce(cells: Sequence[Cell]) -> str:
    lines, total = [], 0
    for release, options in cells:
        try:
            stack = Stack.choose(release, options.cuda, options.cuda_home)
        except Untestable as reason:
            lines.append(f"  {reason}")
            continue
        size = stack.missing_download
        total += size
        note = f"about {format_size(size)}" if size else "already built"
        lines.append(f"  TensorFlow {release} with CUDA {stack.toolkit}: {note}")
    budget = format_size(cache.budget())
    return "\n".join([f"About {format_size(total)} to download, into a cache of {budget}:", *lines])
