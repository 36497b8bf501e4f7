"""`tfrepro gpu`: choose the stacks for this machine's card, say what they cost, and use them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tfrepro import matrix, progress
from tfrepro.envs import cache
from tfrepro.envs.cards import Card, this_card
from tfrepro.envs.cuda import Stack
from tfrepro.errors import Untestable, UsageError
from tfrepro.gpu.check import StackCheck, check_stack
from tfrepro.gpu.generations import GENERATIONS, default_set, toolkit_for
from tfrepro.model import Options, Result
from tfrepro.model.units import format_size
from tfrepro.releases import Release, select
from tfrepro.releases.cuda import build_of
from tfrepro.targets import resolve

StackChoice = tuple[Release, Options]


def check_stacks(tf: str | None, options: Options, python: str | None) -> Iterator[StackCheck]:
    """Build each stack and load its libraries. That needs no card."""
    return (check_stack(*each) for each in _announced(tf, options, python, lambda: None))


def run_on_the_card(
    targets: Sequence[str],
    tf: str | None,
    options: Options,
    python: str | None,
    corpus: Path | None,
    **arguments: Any,
) -> list[Result]:
    """Run the targets on each stack. The other arguments are those of `tfrepro.run`."""
    resolve(targets, corpus)  # a typo should not wait for gigabytes

    def card() -> Card:
        try:
            return this_card(options.variables.get("CUDA_VISIBLE_DEVICES"))
        except Untestable as reason:
            raise Untestable(f"{reason} Without one, --check tests the CUDA stacks.") from None

    return [
        result
        for release, chosen in _announced(tf, options, python, card)
        for result in matrix.run(targets, str(release), options=chosen, corpus=corpus, **arguments)
    ]


def _announced(
    tf: str | None, options: Options, python: str | None, card: Callable[[], Card | None]
) -> list[StackChoice]:
    if options.device != "gpu" or python:
        raise UsageError("`gpu` builds its own CUDA stacks: use `matrix` with these options.")
    stacks = plan(tf, options, card())
    progress.say(announce(stacks))
    return stacks


def plan(tf: str | None, options: Options, card: Card | None) -> list[StackChoice]:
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


def announce(stacks: Sequence[StackChoice]) -> str:
    lines, total = [], 0
    for release, options in stacks:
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
