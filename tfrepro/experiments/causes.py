"""Finds the smallest change of a setup that flips a bug. Every answer comes from a run.

Suspects come in groups. Most are innocent, so a group is first tried as a whole, and one run can
clear it. Otherwise each is tried alone, and if only several together flip the bug, those that are
not needed are dropped. A flip counts once it was seen in a new process.
"""

import enum
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from tfrepro import progress
from tfrepro.algorithms.cures import Broke, CureSearch
from tfrepro.bugs import Bug, Sighting
from tfrepro.errors import TfreproError
from tfrepro.experiments.evidence import confirm_together, settle
from tfrepro.experiments.interventions import Intervention, why_unusable
from tfrepro.targets import Target
from tfrepro.trials.lab import Lab
from tfrepro.trials.pool import Labs


class Effect(enum.StrEnum):
    """What an intervention did to the bug."""

    FLIPS = "flips"  # the lab now behaves like the other one
    SAME = "same"
    UNTESTABLE = "untestable"
    UNINSTALLABLE = "uninstallable"


@dataclass(frozen=True)
class Tried:
    """Interventions that were applied together to one lab."""

    parts: tuple[Intervention, ...]
    host: Lab
    effect: Effect

    @property
    def intervention(self) -> Intervention:
        return Intervention.of_all(self.parts)


@dataclass(frozen=True)
class Blame:
    """The cause, if one was found, and all that was tried on the way."""

    cause: Tried | None
    tried: list[Tried]

    @property
    def cleared(self) -> set[str]:
        """The names of the interventions that were seen to make no difference."""
        harmless = (tried for tried in self.tried if tried.effect is Effect.SAME)
        return {part.name for tried in harmless for part in tried.parts}


def blame(
    bug: Bug,
    target: Target,
    labs: Labs,
    bad: Sighting,
    good: Sighting | None,
    groups: Iterable[Sequence[Intervention]],
    *,
    is_sound: Callable[[Intervention], bool] = lambda intervention: True,
    say: Callable[[str], None] = progress.say,
) -> Blame:
    """Find the interventions that make the bad lab behave like the good one.

    Without a good one, the bug must be absent. It stops at the first cause for which `is_sound`
    holds too.
    """
    search = _CauseSearch(bug, target, labs, bad, good, is_sound, say)
    for group in groups:
        if cause := search.among(group):
            return Blame(cause, search.tried)
    return Blame(None, search.tried)


class _CauseSearch:
    def __init__(
        self,
        bug: Bug,
        target: Target,
        labs: Labs,
        bad: Sighting,
        good: Sighting | None,
        is_sound: Callable[[Intervention], bool],
        say: Callable[[str], None],
    ) -> None:
        self._bug, self._target, self._labs, self._is_sound = bug, target, labs, is_sound
        self._bad, self._good, self._say = bad, good, say
        self._tried: dict[tuple[tuple[Intervention, ...], Lab], Tried] = {}
        self._sightings: dict[Tried, Sighting] = {}

    @property
    def tried(self) -> list[Tried]:
        return list(self._tried.values())

    def among(self, group: Sequence[Intervention]) -> Tried | None:
        together = self._try(group, self._bad).effect if len(group) > 1 else None
        if together is Effect.SAME:
            return None
        for intervention in group:
            tried = self._try([intervention], self._bad)
            is_undecided = tried.effect not in (Effect.FLIPS, Effect.SAME)
            if intervention.reverse and is_undecided and self._good:
                tried = self._try([intervention.reverse], self._good)
            if self._is_the_cause(tried):
                return tried
        if together is Effect.FLIPS and (parts := CureSearch(self._cures).run([group])):
            tried = self._try(parts, self._bad)
            return tried if self._is_the_cause(tried) else None
        return None

    def _cures(self, parts: Sequence[Intervention]) -> bool | Broke:
        effect = self._try(parts, self._bad).effect if parts else Effect.SAME
        return effect is Effect.FLIPS if effect in (Effect.FLIPS, Effect.SAME) else Broke()

    def _try(self, parts: Sequence[Intervention], host: Sighting) -> Tried:
        """Apply the interventions to one side, unless that was done before."""
        key = (tuple(parts), host.lab)
        if key in self._tried:
            return self._tried[key]
        intervention = Intervention.of_all(parts)
        if not intervention.code:
            self._say(f"Trying {host.lab.title} with {intervention}")
        lab = intervention.applied_to(host.lab, self._labs)
        try:
            sighting = settle(self._bug, self._target, lab)
        except TfreproError:
            if not why_unusable(lab):
                raise
            self._tried[key] = Tried(*key, Effect.UNINSTALLABLE)
            return self._tried[key]
        self._tried[key] = tried = Tried(*key, self._effect_of(sighting, host))
        self._sightings[tried] = sighting
        return tried

    def _effect_of(self, sighting: Sighting, host: Sighting) -> Effect:
        other = self._good if host is self._bad else self._bad
        flips = sighting.state == other.state if other else sighting.is_absent
        if flips:
            return Effect.FLIPS
        return Effect.SAME if sighting.state == host.state else Effect.UNTESTABLE

    def _is_the_cause(self, tried: Tried) -> bool:
        """See the flip in a new process, and the host do there what it did without it."""
        if tried.effect is not Effect.FLIPS:
            return False
        host = self._good if self._good and tried.host is not self._bad.lab else self._bad
        earlier = [seen for seen in (self._sightings[tried], host) if not seen.is_fresh]
        again = confirm_together(self._bug, self._target, earlier)
        if [now.state for now in again] == [before.state for before in earlier]:
            return self._is_sound(tried.intervention)
        self._tried[tried.parts, tried.host] = Tried(tried.parts, tried.host, Effect.UNTESTABLE)
        return False
