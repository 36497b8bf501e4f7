"""Answers the form's question: does the bug show on the nightly?"""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass, replace

from tfrepro import progress
from tfrepro.bugs import Bug
from tfrepro.errors import TfreproError, ToolError, Untestable, UsageError
from tfrepro.experiments import confirm
from tfrepro.experiments.evidence import may_share_the_machine, start_soon
from tfrepro.releases import select
from tfrepro.targets import Target
from tfrepro.trials.lab import Lab
from tfrepro.trials.pool import Labs


@dataclass(frozen=True)
class NightlyAnswer:
    """Whether the bug shows on the nightly."""

    text: str = "Not tested."
    shows: bool = False


def start_the_nightly(bug: Bug, target: Target, labs: Labs) -> None:
    """Build it beside the other steps, unless those may yet find that it needs fewer packages."""
    if labs.options.extras or target.requirements or not may_share_the_machine(bug, bug.shown.lab):
        return
    with contextlib.suppress(TfreproError):  # `try_the_nightly` meets it again, and says so
        start_soon(target, _lab(labs, dropped=()))


def try_the_nightly(
    bug: Bug, target: Target, labs: Labs, dropped: Collection[str]
) -> NightlyAnswer:
    """Run what is posted on the nightly, without the packages that were `dropped`."""
    try:
        lab = _lab(labs, dropped)
        progress.say(f"Trying the nightly, {lab.title}")
        sighting = confirm(bug, target, lab)
    except (Untestable, UsageError, ToolError) as reason:
        progress.say(str(reason))  # it may name the user's index, which a report must not
        return NightlyAnswer("Not tested: the nightly could not be installed or run.")
    if sighting.shows:
        return NightlyAnswer(f"Yes, on {lab.title}.", shows=True)
    if sighting.is_absent:
        return NightlyAnswer(f"No: it does not show on {lab.title}.")
    progress.say(sighting.detail)
    if sighting.outcome and sighting.outcome.symptom:
        return NightlyAnswer(
            f"Not tested: it fails in another way there: {sighting.outcome.symptom}"
        )
    return NightlyAnswer("Not tested: the script gives no answer there.")


def _lab(labs: Labs, dropped: Collection[str]) -> Lab:
    (release,) = select("nightly")
    extras = tuple(extra for extra in labs.options.extras if extra not in dropped)
    return labs.of(release, replace(labs.options, cuda=None, cuda_home=None, extras=extras))
