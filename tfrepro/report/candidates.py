"""Chooses the releases to look for the bug on, when the user has named none."""

from collections.abc import Iterator

from tfrepro import progress
from tfrepro.bugs import Settings, new_bug
from tfrepro.experiments import boundaries
from tfrepro.experiments.axes import Releases
from tfrepro.releases import select
from tfrepro.report import origin, scripts
from tfrepro.targets import Target
from tfrepro.trials.pool import Labs


def releases_to_try(
    target: Target, settings: Settings, labs: Labs, good: str | None, *, may_search: bool
) -> Iterator[str | None]:
    """Offer releases, the most useful to a maintainer first. None stands for the latest."""
    yield None
    tried = set(map(str, select("latest")))
    if good:
        tried.update(map(str, select(good)))
    for release in origin.releases_named_by(target):
        if release not in tried:
            progress.say(f"The bug has not shown yet. Trying {release}, which the target names")
            yield release
    if may_search and not good:
        progress.say("The bug has not shown yet. Searching older releases")
        asked, how = scripts.as_asked(target, settings)
        history = boundaries(new_bug(how), asked, Releases(labs), confirming=False)
        failing = [version for version, sighting in history.sightings.items() if sighting.shows]
        if failing:
            yield str(failing[-1])
